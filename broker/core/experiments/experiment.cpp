#include "broker/core/experiments/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tunemq::broker {

bool Trial::started() const {
  return !attempts.empty() && std::ranges::any_of(attempts.back().workers, [](const Worker& one) {
    return one.placement.has_value();
  });
}

std::optional<Step> Trial::step() const {
  return reports.empty() ? std::nullopt : std::optional(reports.back().step);
}

const TrialError* Trial::error() const {
  const bool known = state == TrialState::failed && !attempts.empty() && attempts.back().error;
  return known ? &*attempts.back().error : nullptr;
}

Trial& Experiment::trial(TrialNumber number) { return trials.at(static_cast<std::size_t>(number)); }

const Trial& Experiment::trial(TrialNumber number) const {
  return trials.at(static_cast<std::size_t>(number));
}

bool Experiment::has_trial(TrialNumber number) const {
  return number >= 0 && number < std::ssize(trials);
}

std::int64_t Experiment::count(TrialState which) const {
  return counts.at(static_cast<std::size_t>(which));
}

std::int64_t Experiment::finished() const { return results() + count(TrialState::cancelled); }

std::int64_t Experiment::results() const {
  return count(TrialState::completed) + count(TrialState::pruned) + count(TrialState::failed);
}

std::int64_t Experiment::sets() const { return std::ssize(trials) / spec->repeats; }

std::optional<std::int64_t> Experiment::set_limit() const {
  const std::optional<std::int64_t> allowed = policy->trial_limit();
  if (!allowed) return plan.sets;
  // A budget in steps takes the place of the default count, but not of a stated one.
  const std::optional<std::int64_t> other = spec->trials.count ? plan.sets : plan.space_size;
  const std::int64_t by_budget = std::max<std::int64_t>(1, *allowed / spec->repeats);
  return std::min(by_budget, other.value_or(by_budget));
}

Seconds Experiment::seconds_at(Seconds now) const {
  return seconds + (running.empty() ? Seconds{} : std::max(Seconds{}, now - last_event));
}

double Experiment::loss(const Trial& of) const {
  if (!of.score || !std::isfinite(*of.score)) return std::numeric_limits<double>::infinity();
  return spec->objectives.front().loss(*of.score);
}

bool Experiment::can_resume(const Trial& of) const {
  return !of.checkpoints.empty() || (spec->keep_dir && !of.folders.empty());
}

std::string Experiment::blobs(TrialNumber number, const WorkerId& worker) const {
  return fmt::format("{}{}/{}/", blobs_of(id), number, worker.text);
}

std::string blobs_of(const ExperimentId& id) { return fmt::format("experiments/{}/", id.text); }

}  // namespace tunemq::broker
