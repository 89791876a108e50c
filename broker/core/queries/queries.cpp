#include "broker/core/queries/queries.hpp"

#include <algorithm>

#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/queries/error_groups.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/queries/status.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "search/analysis/importance.hpp"
#include "search/analysis/pareto.hpp"

namespace tunemq::broker {
namespace {

/// A page ends after this many bytes, which leaves room in a message for one large trial more.
constexpr std::size_t kPageBytes = limits::kMessageBytes / 8;
constexpr std::size_t kMaxCurveValues = 100'000;
constexpr std::size_t kMaxOnFront = 5'000;
constexpr std::int64_t kMaxSetsForImportances = 10'000;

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

}  // namespace

ExperimentStatus status_of(const State& state, const ExperimentId& id) {
  const auto loaded = state.loaded.find(id);
  if (loaded != state.loaded.end()) return make_status(state, loaded->second);
  const Summary& summary = state.catalog.at(id);
  ExperimentStatus status = summary.status;
  if (summary.damage) {
    status.state = ExperimentState::failed;
    status.reason = "it is set aside: " + *summary.damage;
  }
  return status;
}

request::ListExperiments::Reply list_experiments(const State& state) {
  std::vector<ExperimentStatus> all;
  all.reserve(state.catalog.size());
  for (const auto& [id, summary] : state.catalog) all.push_back(status_of(state, id));
  std::ranges::stable_sort(all, {}, &ExperimentStatus::created);
  return {std::move(all)};
}

request::ListAgents::Reply list_agents(const State& state) {
  std::vector<AgentRecord> all;
  for (const auto& [id, agent] : state.agents) {
    if (!agent.heard || agent.gone()) continue;
    const Status& status = agent.status;
    AgentRecord& record = all.emplace_back(AgentRecord{
        status.inventory, status.free, agent.draining || status.leaving, {}, status.note});
    for (const auto& [worker, assigned_worker] : agent.assigned) {
      const Experiment& experiment = state.loaded.at(assigned_worker.experiment);
      const auto& placement = experiment.trial(assigned_worker.trial)
                                  .attempts.back()
                                  .workers[assigned_worker.rank]
                                  .placement;
      if (!placement) continue;
      record.running.push_back({experiment.name, assigned_worker.trial,
                                static_cast<std::int64_t>(assigned_worker.rank), *placement});
    }
  }
  std::ranges::sort(all, {}, [](const AgentRecord& record) { return record.inventory.name; });
  return {std::move(all)};
}

request::GetSpec::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                              const request::GetSpec& get) {
  const event::Submission& submission = experiment.submission;
  Value spec =
      get.all_keys ? write_spec(*experiment.spec) : write_spec_for_first_release(*experiment.spec);
  spec.get_if<Map>()->set("name", experiment.name);
  return {std::move(spec), submission.snapshot, submission.payload};
}

request::GetTrials::Reply query(const State& state, const LoadedExperiment& experiment,
                                const request::GetTrials& get) {
  std::vector<TrialDetail> page;
  std::size_t bytes = 0;
  for (TrialNumber number = std::max<TrialNumber>(0, get.from);
       experiment.has_trial(number) && std::ssize(page) < get.limit && bytes < kPageBytes;
       ++number) {
    const Trial& trial = experiment.trial(number);
    TrialDetail& detail = page.emplace_back(TrialDetail{live_record(state, experiment, trial)});
    if (get.details) {
      detail.reports = thinned(trial);
      detail.attempts = attempt_records(experiment, trial);
      detail.checkpoints = trial.checkpoints;
      detail.scored_step = scored_step(*experiment.spec, trial);
    }
    bytes += encode(detail).size();
  }
  return {std::move(page)};
}

request::GetErrors::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                                const request::GetErrors& /*get*/) {
  return {group_errors(experiment)};
}

request::GetFront::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                               const request::GetFront& /*get*/) {
  if (experiment.spec->is_batch()) return {};
  std::vector<std::int64_t> sets;
  std::vector<std::vector<double>> losses;
  for (std::int64_t set = 0; set < experiment.sets(); ++set) {
    search::Observation seen = observe(experiment, set);
    if (seen.outcome != search::Outcome::completed || seen.violation > 0) continue;
    sets.push_back(set);
    losses.push_back(std::move(seen.losses));
  }
  std::vector<TrialRecord> front;
  for (const std::size_t index : search::pareto_front(losses)) {
    if (front.size() == kMaxOnFront) break;
    front.push_back(make_record(experiment, best_run_of(experiment, sets[index])));
  }
  return {std::move(front)};
}

request::GetImportances::Reply query(const State& /*state*/, const LoadedExperiment& experiment,
                                     const request::GetImportances& /*get*/) {
  if (experiment.spec->is_batch()) return {};
  std::vector<search::Observation> history;
  const std::int64_t stride = 1 + (experiment.sets() / kMaxSetsForImportances);
  for (std::int64_t set = 0; set < experiment.sets(); set += stride) {
    history.push_back(observe(experiment, set));
  }
  return {search::importances(experiment.spec->params, history)};
}

}  // namespace tunemq::broker
