#include "broker/core/queries/queries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/queries/status.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

/// A page ends after this many bytes, which leaves room in a message for one large trial more.
constexpr std::size_t kPageBytes = limits::kValues / 2;
constexpr std::size_t kMaxCurveValues = 100'000;
/// A page also ends after this many trials, or this many times as many that do not match.
constexpr std::int64_t kPageTrials = 2000;
constexpr std::int64_t kSkipsPerTrial = 20;

/// The whole curve, or evenly spaced reports of a very long one. The events have them all.
std::vector<Report> thinned(const Trial& trial) {
  const std::size_t values = trial.reports.size() * (trial.latest.size() + 1);
  const std::size_t stride = 1 + (values / kMaxCurveValues);
  std::vector<Report> reports;
  for (std::size_t index = (trial.reports.size() + stride - 1) % stride;
       index < trial.reports.size(); index += stride) {
    reports.push_back(trial.reports[index]);
  }
  return reports;
}

/// Fills `page` with the entries that `describe` gives for the numbers from `from` to `end`, until
/// it is full. Returns the number at which the next page starts.
template <class Entry>
std::optional<std::int64_t> fill_page(std::vector<Entry>& page, std::int64_t from, std::int64_t end,
                                      std::int64_t limit, const auto& describe) {
  std::int64_t number = std::clamp<std::int64_t>(from, 0, end);
  const std::int64_t last = std::min(end, number + (kPageTrials * kSkipsPerTrial));
  for (std::size_t bytes = 0;
       number < last && std::ssize(page) < std::min(limit, kPageTrials) && bytes < kPageBytes;
       ++number) {
    if (std::optional<Entry> entry = describe(number))
      bytes += encode(page.emplace_back(*std::move(entry))).size();
  }
  return number < end ? std::optional(number) : std::nullopt;
}

SetRecord describe_runs(const Experiment& experiment, std::int64_t set) {
  SetRecord record{set, experiment.params_of(best_run_of(experiment, set))};
  for (const Trial& run : experiment.runs_of(set)) record.trials.push_back(run.number);
  if (const auto more = experiment.confirming.find(set); more != experiment.confirming.end()) {
    record.trials.insert(record.trials.end(), more->second.begin(), more->second.end());
  }
  std::vector<double> scores;
  for (const TrialNumber number : record.trials) {
    const Trial& run = experiment.trial(number);
    if (run.state != TrialState::completed) continue;
    ++record.runs;
    if (run.score) scores.push_back(*run.score);
  }
  if (scores.empty()) return record;
  const auto count = static_cast<double>(scores.size());
  record.mean = std::reduce(scores.begin(), scores.end()) / count;
  double squares = 0;
  for (const double score : scores) squares += (score - *record.mean) * (score - *record.mean);
  if (count > 1) record.deviation = std::sqrt(squares / (count - 1));
  return record;
}

}  // namespace

request::GetSpec::Reply describe_spec(const RevisionSource& source, const std::string& name,
                                      const request::GetSpec& get) {
  const auto write = get.newest_keys ? write_spec
                     : get.all_keys  ? write_spec_for_second_release
                                     : write_spec_for_first_release;
  request::GetSpec::Reply reply{.spec = write(*source.spec),
                                .snapshot = source.submission.snapshot,
                                .payload = source.submission.payload,
                                .items = source.submission.items};
  reply.spec.get_if<Map>()->set("name", name);
  return reply;
}

Result<request::GetSpec::Reply> query(const State& /*state*/, const LoadedExperiment& experiment,
                                      const request::GetSpec& get) {
  const std::int64_t revision = get.revision.value_or(experiment.revision());
  if (revision < 1 || revision > experiment.revision()) {
    return Failure{FailureCode::not_found,
                   fmt::format("'{}' has no revision {}; its latest is {}", experiment.name,
                               revision, experiment.revision())};
  }
  auto reply = describe_spec(experiment.source_of(revision), experiment.name, get);
  reply.asked = experiment.asked_domains();
  reply.inputs = experiment.inputs.value_or(std::vector<Input>());
  return reply;
}

request::GetTrials::Reply query(const State& state, const LoadedExperiment& experiment,
                                const request::GetTrials& get) {
  request::GetTrials::Reply reply;
  reply.next = fill_page(
      reply.trials, get.from, std::ssize(experiment.trials), get.limit,
      [&](TrialNumber number) -> std::optional<TrialDetail> {
        const Trial& trial = experiment.trial(number);
        if (get.revision.value_or(trial.revision) != trial.revision ||
            (!get.states.empty() && std::ranges::count(get.states, shown_state(trial)) == 0)) {
          return std::nullopt;
        }
        TrialDetail detail{live_record(state, experiment, trial)};
        if (!get.details) return detail;
        return TrialDetail{std::move(detail.record), thinned(trial),
                           attempt_records(experiment, trial), trial.checkpoints,
                           scored_step(*experiment.spec, trial)};
      });
  return reply;
}

request::GetSets::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                              const request::GetSets& get) {
  request::GetSets::Reply reply;
  reply.next = fill_page(reply.sets, get.from, experiment.sets(), kPageTrials,
                         [&](std::int64_t set) -> std::optional<SetRecord> {
                           if (experiment.runs_of(set).front().extras().confirms)
                             return std::nullopt;
                           return describe_runs(experiment, set);
                         });
  return reply;
}

request::GetInputFiles::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                                    const request::GetInputFiles& get) {
  request::GetInputFiles::Reply reply;
  reply.next = fill_page(reply.trials, get.from, std::ssize(experiment.trials), get.limit,
                         [&](TrialNumber number) -> std::optional<request::InputFiles> {
                           const Trial& trial = experiment.trial(number);
                           if (trial.state != TrialState::completed) return std::nullopt;
                           request::InputFiles files{number, experiment.params_of(trial)};
                           const bool ran_on_agent =
                               !trial.attempts.empty() && !trial.attempts.back().workers.empty();
                           if (ran_on_agent && trial.attempts.back().workers.front().artifacts)
                             files.artifacts = *trial.attempts.back().workers.front().artifacts;
                           return files;
                         });
  return reply;
}

}  // namespace tunemq::broker
