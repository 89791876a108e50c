#include "cli/running/follower.hpp"

#include <algorithm>

#include "schemas/codec/codec.hpp"

namespace tunemq::cli {

Follower::Follower(std::vector<Experiment> experiments, BrokerArguments broker,
                   FollowingStyle style)
    : experiments_(std::move(experiments)), broker_(std::move(broker)), style_(style) {}

std::optional<int> Follower::follow(Interruption& interruption, const StatusHandler& on_status) {
  int exit_status = kExitSuccess;
  try {
    for (; current_ < experiments_.size(); ++current_) {
      const auto status = follow_current(interruption, on_status);
      if (!status) break;
      if (style_.shows_ending) announce_end(current(), *status, broker_, style_);
      exit_status = std::max(exit_status, exit_status_of(*status));
    }
  } catch (const CancelledError&) {
    ensure(interruption.happened(), "only a signal cancels a call");
  }
  clear();
  return current_ == experiments_.size() ? std::optional{exit_status} : std::nullopt;
}

std::optional<ExperimentStatus> Follower::follow_current(Interruption& interruption,
                                                         const StatusHandler& on_status) {
  const Experiment& experiment = current();
  display_.emplace(experiment, std::span{experiments_}.subspan(current_ + 1), style_.quiet);
  while (!interruption.happened()) {
    ExperimentStatus status = display_->next_status();
    // The handler may erase the progress block to print, so the block is drawn after it.
    on_status(experiment, status);
    display_->show(status);
    if (is_finished(status.state)) return status;
  }
  return std::nullopt;
}

void Follower::clear() {
  if (display_) display_->clear();
}

ExperimentStatus Follower::last_status() {
  ExperimentStatus status = current().progress();
  if (display_) display_->print_new_hints(status);
  return status;
}

void print_statuses(const std::vector<Experiment>& experiments) {
  List statuses;
  for (const Experiment& experiment : experiments)
    statuses.push_back(to_value(experiment.status()));
  print_json(statuses.size() == 1 ? statuses.front() : statuses);
}

}  // namespace tunemq::cli
