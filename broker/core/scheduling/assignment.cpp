#include "broker/core/scheduling/assignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "schemas/spec/agent_features.hpp"

namespace tunemq::broker {
namespace {

std::string plan_id(const Experiment& experiment) {
  return fmt::format("{}-{}", experiment.id.text, experiment.submission_seq);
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
  WantedWorker one{
      .worker = worker.placed.worker,
      .plan = plan_id(experiment),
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
  };
  if (worker.acknowledged == 0) {
    one.params = trial.params;
    one.blobs = experiment.blobs(trial.number, worker.placed.worker);
    one.checkpoint = live.resume;
    if (live.folders.contains(one.rank)) one.folder = live.folders.at(one.rank);
    if (one.folder && !live.resume) one.resume_point = resume_point(*experiment.spec, trial);
  }
  return one;
}

}  // namespace

Assignment make_assignment(const State& state, const Agent& agent) {
  std::vector<const AssignedWorker*> assigned;
  assigned.reserve(agent.assigned.size());
  for (const auto& [worker, assigned_worker] : agent.assigned) assigned.push_back(&assigned_worker);
  std::ranges::sort(assigned, {}, &AssignedWorker::order);

  Assignment assignment{.store = state.store, .epoch = state.epoch, .drain = agent.draining};
  assignment.workers.reserve(assigned.size());
  for (const AssignedWorker* assigned_worker : assigned) {
    const Experiment& experiment = state.loaded.at(assigned_worker->experiment);
    const std::string& plan =
        assignment.workers.emplace_back(describe_worker(experiment, *assigned_worker)).plan;
    if (std::ranges::count(agent.status.plans, plan) == 0 &&
        std::ranges::count(assignment.plans, plan, &Plan::id) == 0) {
      const event::Submission& code = experiment.submission;
      const bool of_first_release = !agent.status.inventory.version;
      assignment.plans.push_back({plan, write_spec_for_agent(*experiment.spec, of_first_release),
                                  code.snapshot, code.payload});
    }
  }
  for (const auto& [request, query] : state.stacks) {
    if (!query.text && agent.assigned.contains(query.worker)) {
      assignment.stacks.push_back({request, query.worker});
    }
  }
  return assignment;
}

}  // namespace tunemq::broker
