#include "agent/execution/trial_process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "io/clock.hpp"

namespace tunemq::agent {
namespace {

Notice shared_gpu_notice(const std::string& gpu) {
  return {"ranks_share_gpu",
          fmt::format("Two workers shared GPU {}, as no other was free, and NCCL refuses that. "
                      "Ask for `gpus: 1`, or use the Gloo backend.",
                      gpu)};
}

Notice cuda_as_root_notice() {
  return {
      "strict_cuda_as_root",
      "If CUDA failed to start: as root under Landlock, only a strict trial's first process can "
      "name its threads, which NVIDIA's driver needs from version 570. Start the agent with "
      "--user, or `exec` the program."};
}

/// See restrict_paths().
bool keeps_cuda_from_children(const supervisor::LaunchRequest& request) {
  if (!request.sandbox || !request.sandbox->has_gpus || request.sandbox->bubblewrap) return false;
  return request.user ? request.user->uid == 0 : ::geteuid() == 0;
}

}  // namespace

Result<std::unique_ptr<TrialProcess>> TrialProcess::launch(const ExecutionContext& context,
                                                           std::shared_ptr<const ParsedPlan> plan,
                                                           Worker& worker, TrialFolders& folders,
                                                           Seconds now) {
  const WantedWorker& wanted = worker.wanted();
  const TrialPaths& paths = folders.paths();
  const WorkerReservation& reserved = context.reservations.reservation_of(wanted.worker);
  auto prepared = context.launcher.for_trial(*plan, wanted, reserved, paths);
  if (!prepared) return prepared.failure();
  auto& [request, warm_process] = *prepared;
  const bool has_devices = wanted.demand.gpus + wanted.demand.xpus > Amount{};
  if (has_devices && !context.supervisors.free_devices(warm_process.key)) {
    return std::unique_ptr<TrialProcess>();
  }

  if (auto made = folders.create(); !made) return made.failure();
  const auto notice = write_input_files(plan->spec, wanted, paths);
  if (!notice) return notice.failure();
  if (*notice) worker.add_notice(**notice);

  std::unique_ptr<TrialProcess> process{new TrialProcess(context, std::move(plan))};
  process->workdir_ = paths.workdir;
  process->memory_limit_ = request.memory;
  process->sandbox_ = request.sandbox;
  process->launched_at_ = io::monotonic_time();
  if (keeps_cuda_from_children(request)) process->failure_notice_ = cuda_as_root_notice();
  if (reserved.shared_gpu) process->failure_notice_ = shared_gpu_notice(*reserved.shared_gpu);
  if (auto group = request.sandbox ? context.launcher.make_cgroup(request.memory) : std::nullopt) {
    request.sandbox->cgroup = process->cgroup_.emplace(*std::move(group)).path();
  }
  auto tree = SupervisedTree::start(context.supervisors, warm_process, std::move(request), now,
                                    /*is_short=*/wanted.queued);
  if (!tree) return tree.failure();
  process->tree_ = *std::move(tree);
  return process;
}

void TrialProcess::end(const EndWorker& action) {
  // Whatever made it hang may be in the warm process too.
  if (action.explain) reuse_supervisor_ = false;
  tree_->send(supervisor::EndRequest{action.grace, action.explain});
}

bool TrialProcess::follow_supervisor(Worker& worker, PollSet& poll_set, Seconds now) {
  while (auto event = tree_->next_event(poll_set, now)) {
    if (const auto* usage = std::get_if<supervisor::Usage>(&*event)) {
      worker.on_usage(as_tree_usage(*usage), now);
    } else if (auto* answer = std::get_if<supervisor::Stacks>(&*event)) {
      context_->core.on_stacks(answer->request, tidy_stacks(std::move(answer->text), workdir_));
    } else if (const auto* refused = std::get_if<supervisor::ForkRefused>(&*event)) {
      context_->launcher.stop_forking(*plan_, refused->reason);
      reuse_supervisor_ = false;
    } else {
      on_exit(std::get<supervisor::Exited>(*std::move(event)), now);
      return true;
    }
  }
  return false;
}

void TrialProcess::on_exit(supervisor::Exited exited, Seconds now) {
  exited_ = std::move(exited);
  exited_at_ = io::monotonic_time();
  // Under `process: reuse` the trial ran in the warm process itself, and may have left it broken.
  const bool ran_in_server = plan_->spec.function && plan_->spec.process == ProcessMode::reuse;
  if (reuse_supervisor_ && (!ran_in_server || exited_.status == 0)) tree_->recycle(now);
  if (exited_.launch_error) {
    context_->reservations.suspend_if_machine_failed(
        as_trial_error(*exited_.launch_error, ErrorKind::launch));
  }
}

WorkerEnded TrialProcess::describe_end(std::string_view output,
                                       const std::optional<StatedError>& stated_error) const {
  WorkerEnded ended{.seconds = exited_at_ - launched_at_ - exited_.warm_up,
                    .cpu_seconds = exited_.cpu,
                    .peak_memory = exited_.peak_memory,
                    .exit_status = tree_->exit_status(exited_)};
  if (cgroup_ && cgroup_->ran_out_of_memory()) {
    ended.error = killed_for_memory(memory_limit_);
    ended.error->log_tail = log_tail(output);
  } else if (stated_error) {
    ended.error = explain_stated_error(*stated_error, output, workdir_);
  } else {
    ended.error = tree_->explain(exited_, output, workdir_);
  }
  return ended;
}

}  // namespace tunemq::agent
