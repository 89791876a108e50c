#include "broker/core/queries/views.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>

#include "schemas/spec/command_line.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kTrialsListedPerError = 100;
constexpr std::size_t kErrorGroupsListed = 200;

Seconds to_microseconds(Seconds time) { return Seconds{std::round(time.count() * 1e6) / 1e6}; }

std::span<const Trial> runs_of(const Experiment& experiment, std::int64_t set) {
  const auto repeats = static_cast<std::size_t>(experiment.spec->repeats);
  return std::span(experiment.trials).subspan(static_cast<std::size_t>(set) * repeats, repeats);
}

/// The sum of the relative distances to the bounds. A metric that is missing is far off.
double violation(const Spec& spec, const Metrics& metrics) {
  double total = 0;
  for (const auto& [name, bound] : spec.constraints) {
    const auto found = metrics.find(name);
    if (found == metrics.end() || !std::isfinite(found->second)) {
      total += 1;
      continue;
    }
    const double value = found->second;
    const double nearest =
        std::min(std::max(value, bound.min.value_or(value)), bound.max.value_or(value));
    total += std::abs(value - nearest) / (nearest == 0 ? 1 : std::abs(nearest));
  }
  return total;
}

search::Outcome outcome_of(const Experiment& experiment, const Trial& trial) {
  switch (trial.state) {
    case TrialState::waiting:
    case TrialState::running:
      return search::Outcome::pending;
    case TrialState::paused:
    case TrialState::pruned:
      return std::isfinite(experiment.loss(trial)) ? search::Outcome::partial
                                                   : search::Outcome::failed;
    case TrialState::completed:
      return search::Outcome::completed;
    case TrialState::failed:
      return search::Outcome::failed;
    case TrialState::cancelled:
      break;
  }
  return search::Outcome::abandoned;
}

/// Replaces each number, decimal or hexadecimal, by `#`.
std::string mask_numbers(const std::string& text) {
  std::string masked;
  bool in_number = false;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues =
        std::isxdigit(byte) != 0 || std::string_view(".x-+").find(letter) != std::string_view::npos;
    if (in_number && continues) continue;
    in_number = std::isdigit(byte) != 0;
    if (in_number && masked.ends_with('-')) masked.pop_back();
    masked += in_number ? '#' : letter;
  }
  return masked;
}

}  // namespace

Metrics final_metrics(const Spec& spec, const Trial& trial) {
  Metrics metrics = trial.latest;
  if (spec.score == ScoreRule::best && trial.score) {
    for (const auto& [name, value] : trial.reports[trial.scored_report].metrics) {
      metrics[name] = value;
    }
    metrics[spec.objectives.front().metric] = *trial.score;
  }
  return metrics;
}

TrialRecord make_record(const Experiment& experiment, const Trial& trial) {
  const Spec& spec = *experiment.spec;
  TrialRecord record{
      .trial = trial.number,
      .state = trial.state,
      .params = trial.params,
      .score = trial.score && std::isfinite(*trial.score) ? trial.score : std::nullopt,
      .metrics = final_metrics(spec, trial),
      .step = trial.step(),
      .attempts = std::ssize(trial.attempts),
      .seconds = to_microseconds(trial.seconds),
      .seed = trial.seed,
      .name = expand_trial_name(spec, trial.params, {.trial = trial.number, .seed = trial.seed}),
      .reason = trial.reason,
  };
  if (!trial.attempts.empty() && !trial.attempts.back().workers.empty()) {
    record.agent = trial.attempts.back().workers.front().placed.agent;
  }
  if (const TrialError* error = trial.error()) record.error = *error;
  if (!spec.constraints.empty() && trial.score)
    record.feasible = violation(spec, record.metrics) == 0;
  if (trial.peak_memory > 0) record.peak_memory = trial.peak_memory;
  if (trial.cpu_seconds > Seconds{}) record.cpu_seconds = to_microseconds(trial.cpu_seconds);
  if (!trial.schedule.empty()) record.schedule = trial.schedule;
  if (spec.repeats > 1) {
    record.set = trial.number / spec.repeats;
    const bool whole = *record.set < experiment.sets() && !spec.is_batch();
    const auto set = whole ? observe(experiment, *record.set) : search::Observation{};
    if (set.outcome == search::Outcome::completed) {
      record.mean_score = spec.objectives.front().loss(set.losses.front());
    }
  }
  return record;
}

std::optional<TrialRecord> best_record(const Experiment& experiment) {
  if (!experiment.best) return std::nullopt;
  return make_record(experiment, experiment.trial(experiment.best->trial));
}

std::vector<AttemptRecord> attempt_records(const Experiment& experiment, const Trial& trial) {
  std::vector<AttemptRecord> records;
  for (const Attempt& attempt : trial.attempts) {
    records.push_back(
        {std::ssize(records) + 1, attempt.started, attempt.ended, attempt.ending, attempt.error});
    for (const Worker& worker : attempt.workers) {
      records.back().workers.push_back(
          {worker.placed.agent, worker.placement.value_or(Placement{}),
           experiment.blobs(trial.number, worker.placed.worker) + "log", worker.artifacts});
    }
  }
  return records;
}

search::Observation observe(const Experiment& experiment, std::int64_t set) {
  const Spec& spec = *experiment.spec;
  const std::span<const Trial> runs = runs_of(experiment, set);
  search::Observation seen{.number = set, .params = runs.front().params};

  // Outcomes are listed so that the first among the runs speaks for the set.
  seen.outcome = search::Outcome::abandoned;
  for (const Trial& run : runs) seen.outcome = std::min(seen.outcome, outcome_of(experiment, run));
  if (seen.outcome != search::Outcome::completed && seen.outcome != search::Outcome::partial) {
    return seen;
  }

  Metrics means;
  double count = 0;
  for (const Trial& run : runs) {
    if (outcome_of(experiment, run) != seen.outcome) continue;
    for (const auto& [name, value] : final_metrics(spec, run)) means[name] += value;
    seen.step = std::max(seen.step, run.step().value_or(Step{}).value);
    if (++count == 1) seen.rungs = experiment.policy->rungs(run.number);
  }
  for (auto& [name, sum] : means) sum /= count;
  for (const Objective& objective : spec.objectives) {
    const auto mean = means.find(objective.metric);
    const bool known = mean != means.end() && std::isfinite(mean->second);
    seen.losses.push_back(known ? objective.loss(mean->second) : HUGE_VAL);
  }
  seen.violation = violation(spec, means);
  return seen;
}

const Trial& representative(const Experiment& experiment, std::int64_t set) {
  return *std::ranges::min_element(runs_of(experiment, set), {}, [&](const Trial& run) {
    return std::pair(run.state != TrialState::completed, experiment.loss(run));
  });
}

std::string error_signature(const TrialError& error) {
  std::string signature = std::string(name_of(error.kind)) + '\n' + error.type + '\n';
  // The message of `lost` names an agent; a hang's traceback is of a moment, not of a cause.
  if (error.kind != ErrorKind::lost) signature += mask_numbers(error.message);
  if (error.kind == ErrorKind::exception) signature += mask_numbers(error.traceback);
  return signature;
}

std::vector<ErrorGroup> group_errors(const Experiment& experiment) {
  std::vector<ErrorGroup> groups;
  std::map<std::string, std::size_t> places;
  for (const Trial& trial : experiment.trials) {
    const TrialError* error = trial.error();
    if (error == nullptr) continue;
    const auto [place, is_new] = places.try_emplace(error_signature(*error), groups.size());
    if (is_new) groups.push_back({*error});
    ErrorGroup& group = groups[place->second];
    ++group.count;
    if (group.trials.size() < kTrialsListedPerError) group.trials.push_back(trial.number);
  }
  std::ranges::stable_sort(groups, std::greater{}, &ErrorGroup::count);
  groups.resize(std::min(groups.size(), kErrorGroupsListed));
  return groups;
}

}  // namespace tunemq::broker
