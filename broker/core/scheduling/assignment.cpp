#include "broker/core/scheduling/assignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "broker/core/decisions/asking.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/version.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/agent_features.hpp"

namespace tunemq::broker {
namespace {

/// An assignment takes on new workers until their parameters and plans have this size. The rest
/// follow as the agent acknowledges these, so that it stays within the limits of a message.
constexpr std::size_t kNewWorkBytes = limits::kValues / 2;

/// A worker runs the revision under which it was placed.
std::string plan_id(const Experiment& experiment, const Trial& trial) {
  return fmt::format("{}-{}", experiment.id.text,
                     experiment.source_of(trial.revision).submission_seq);
}

Plan make_plan(const Experiment& experiment, const Trial& trial, const Agent& agent) {
  const RevisionSource& source = experiment.source_of(trial.revision);
  const bool of_first_release = !agent.status.inventory.version;
  return {plan_id(experiment, trial), write_spec_for_agent(*source.spec, of_first_release),
          source.submission.snapshot, source.submission.payload, experiment.inputs};
}

/// Reports after the last score belong to a step that was not finished, and will come again.
std::optional<ResumePoint> resume_point(const Spec& spec, const Trial& trial) {
  if (spec.is_batch()) return std::nullopt;
  for (const Report& report : std::views::reverse(trial.reports)) {
    if (report.metrics.contains(spec.objectives.front().metric)) {
      return ResumePoint{report.step, trial.counts_from_zero};
    }
  }
  return trial.counts_from_zero ? std::optional(ResumePoint{.shifted = true}) : std::nullopt;
}

WantedWorker describe_worker(const Experiment& experiment, const AssignedWorker& assigned_worker) {
  const Trial& trial = experiment.trial(assigned_worker.trial);
  const LiveAttempt& live = *trial.live;
  const std::vector<Worker>& workers = trial.attempts.back().workers;
  const Worker& worker = workers[assigned_worker.rank];
  return {
      .worker = worker.placed.worker,
      .plan = plan_id(experiment, trial),
      .trial = trial.number,
      .attempt = std::ssize(trial.attempts),
      .rank = static_cast<std::int64_t>(assigned_worker.rank),
      .world_size = std::ssize(workers),
      .seed = trial.seed,
      .demand = live.demand,
      .rendezvous = live.rendezvous,
      .queued = live.queued,
      .budget = live.budget,
      .pause_at_budget = live.pauses,
      .run_until = experiment.policy->run_until(trial.number),
      .verdict = live.verdict,
      .acknowledged = worker.acknowledged,
      .preempted = live.preempted_by ? std::optional(true) : std::nullopt,
  };
}

/// Adds what the agent needs only to start the worker, and returns the size of its values.
std::size_t add_start_details(WantedWorker& one, const Experiment& experiment, const Trial& trial) {
  const LiveAttempt& live = *trial.live;
  const TrialExtras& extras = trial.extras();
  one.params = trial.params;
  one.spelled = extras.spelled;
  one.blobs = experiment.blobs(trial.number, one.worker);
  one.checkpoint = live.resume;
  if (live.folders.contains(one.rank)) one.folder = live.folders.at(one.rank);
  if (one.folder && !live.resume) one.resume_point = resume_point(*experiment.spec, trial);
  if (experiment.spec->repeats > 1) one.ask_seed = ask_seed_of(experiment, trial);
  if (extras.proposal.empty() && extras.asked.empty()) return encode(one.params).size();

  // A trial that resumes asks again, and gets what its checkpoint was trained with.
  one.proposals = proposals_for(trial);
  for (const auto& [name, domain] : extras.asked) {
    const Space& declared = experiment.source_of(trial.revision).spec->params;
    if (!trial.params.contains(name) || std::ranges::count(declared, name, &Parameter::name) > 0)
      continue;
    std::erase_if(*one.proposals, [&](const Proposal& proposal) { return proposal.name == name; });
    one.proposals->push_back({name, trial.params.at(name)});
    one.params.erase(name);
  }
  return encode(one.params).size() + encode(*one.proposals).size();
}

}  // namespace

Assignment make_assignment(const State& state, const Agent& agent) {
  std::vector<const AssignedWorker*> assigned;
  assigned.reserve(agent.assigned.size());
  for (const auto& [worker, assigned_worker] : agent.assigned) assigned.push_back(&assigned_worker);
  std::ranges::sort(assigned, {}, &AssignedWorker::order);

  Assignment assignment{.store = state.store, .epoch = state.epoch, .drain = agent.draining};
  assignment.workers.reserve(assigned.size());
  assignment.broker_version = version();
  std::size_t bytes = 0;
  for (const AssignedWorker* assigned_worker : assigned) {
    const Experiment& experiment = state.loaded.at(assigned_worker->experiment);
    const Trial& trial = experiment.trial(assigned_worker->trial);
    WantedWorker one = describe_worker(experiment, *assigned_worker);
    const bool has_room = bytes < kNewWorkBytes;
    if (one.acknowledged == 0 && has_room) bytes += add_start_details(one, experiment, trial);
    if (one.acknowledged == 0 && !has_room && !agent.holds(one.worker)) continue;
    if (has_room && std::ranges::count(agent.status.plans, one.plan) == 0 &&
        std::ranges::count(assignment.plans, one.plan, &Plan::id) == 0) {
      bytes +=
          encode(assignment.plans.emplace_back(make_plan(experiment, trial, agent)).spec).size();
    }
    assignment.workers.push_back(std::move(one));
  }
  for (const auto& [request, query] : state.stacks) {
    if (!query.text && agent.assigned.contains(query.worker)) {
      assignment.stacks.push_back({request, query.worker});
    }
  }
  return assignment;
}

}  // namespace tunemq::broker
