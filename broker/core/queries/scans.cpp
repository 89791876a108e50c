#include "broker/core/queries/scans.hpp"

#include "broker/core/experiments/observations.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/scheduling/bad_agents.hpp"
#include "search/analysis/pareto.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kMaxOnFront = 5'000;
/// Passing a trial that has no error costs far less than grouping one that has.
constexpr std::int64_t kSkipsPerError = 50;

}  // namespace

std::optional<request::GetErrors::Reply> ErrorScan::advance(const Experiment& experiment,
                                                            std::int64_t slice) {
  for (std::int64_t budget = slice * kSkipsPerError; experiment.has_trial(next_); ++next_) {
    if (budget <= 0) return std::nullopt;
    const Trial& trial = experiment.trial(next_);
    budget -= trial.error() != nullptr ? kSkipsPerError : 1;
    if (trial.error() != nullptr) groups_.add(trial);
  }
  return request::GetErrors::Reply{std::move(groups_).finish(), agents_set_aside(experiment)};
}

std::optional<request::GetFront::Reply> FrontScan::advance(const Experiment& experiment,
                                                           std::int64_t slice) {
  if (experiment.spec->is_batch()) return request::GetFront::Reply{};
  for (const std::int64_t end = std::min(experiment.sets(), next_ + slice); next_ < end; ++next_) {
    search::Observation seen = observe(experiment, next_);
    if (seen.outcome != search::Outcome::completed || seen.violation > 0 || seen.confirms) continue;
    sets_.push_back(next_);
    losses_.push_back(std::move(seen.losses));
  }
  std::size_t kept = 0;
  for (const std::size_t index : search::pareto_front(losses_)) {
    if (kept == kMaxOnFront) break;
    sets_[kept] = sets_[index];
    losses_[kept++].swap(losses_[index]);
  }
  sets_.resize(kept);
  losses_.resize(kept);
  if (next_ < experiment.sets()) return std::nullopt;

  request::GetFront::Reply reply;
  for (const std::int64_t set : sets_)
    reply.trials.push_back(make_record(experiment, best_run_of(experiment, set)));
  return reply;
}

}  // namespace tunemq::broker
