#include "cli/foreground/foreground_trial.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "agent/launch/launcher.hpp"
#include "agent/python/interpreters.hpp"
#include "cli/display/terminal.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::cli {
namespace {

agent::ParsedPlan make_plan(Spec spec) {
  // No fork server: it would cut the trial off from the terminal, and saves nothing on one trial.
  spec.process = ProcessMode::fresh;
  spec.preload.clear();
  return {.spec = std::move(spec)};
}

/// The pool claims cores and devices in a folder of its own, so it never waits for another agent.
agent::ResourcePool open_private_pool(const agent::AgentOptions& options) {
  agent::Host host = agent::discover_host(options.host);
  return value_or_throw(agent::ResourcePool::open(std::move(host), {*options.folder + "/host"}));
}

bool holds_files(const std::string& folder) {
  std::error_code error;
  return !std::filesystem::is_empty(folder, error) && !error;
}

class ForegroundTrial {
 public:
  ForegroundTrial(const ChosenTrial& trial, const ForegroundOptions& options)
      : trial_(&trial),
        options_(&options),
        plan_(make_plan(trial.spec)),
        folder_(value_or_throw(agent::AgentFolder::open(options.agent.folder, std::nullopt))),
        reservations_(open_private_pool(options.agent)),
        launcher_(options.agent, folder_, agent::HostSources::of_this_process().environment,
                  agent::probe_strict_sandbox()) {}

  GroupOutcome run() {
    if (options_->trial_dir && holds_files(*options_->trial_dir)) {
      throw InvalidError(
          fmt::format("--trial-dir {} is not empty; name a new folder", *options_->trial_dir));
    }
    const std::vector<WantedWorker> workers = reserve_workers();
    ForegroundGroup group;
    if (plan_.spec.setup) {
      GroupOutcome setup = run_setup(group);
      if (setup.worker.error || setup.signal) return setup;
    }

    std::vector<ForegroundWorker::Options> launches;
    launches.reserve(workers.size());
    const std::string trial_dir =
        options_->trial_dir ? io::absolute_path(*options_->trial_dir) : folder_.new_scratch_path();
    for (const WantedWorker& wanted : workers) {
      launches.push_back(
          prepare(wanted, wanted.rank == 0 ? trial_dir : folder_.new_scratch_path()));
    }
    if (!plan_.spec.command.empty()) say("$ " + quote_words(launches.front().launch.command.argv));
    GroupOutcome outcome = group.run(plan_.spec, std::move(launches));
    if (!options_->trial_dir && holds_files(trial_dir)) {
      say("Note: the files in the trial's own folder are removed; --trial-dir DIR keeps them.");
    }
    return outcome;
  }

 private:
  std::vector<WantedWorker> reserve_workers() {
    const ProposedTrial& proposal = trial_->proposal;
    Needs needs = value_or_throw(resolve_needs(plan_.spec, proposal.params));
    const agent::Host& host = reservations_.host();
    if (plan_.spec.resources.fallback_to_cpu && host.gpus.empty()) needs.demand.gpus = {};
    if (plan_.spec.resources.fallback_to_cpu && host.xpus.empty()) needs.demand.xpus = {};

    std::vector<WantedWorker> workers;
    std::optional<Rendezvous> rendezvous;
    for (std::int64_t rank = 0; rank < needs.workers; ++rank) {
      WantedWorker wanted{.worker = {std::to_string(rank)},
                          .trial = proposal.trial,
                          .rank = rank,
                          .world_size = needs.workers,
                          .params = proposal.params,
                          .seed = proposal.seed,
                          .demand = needs.demand,
                          .rendezvous = rendezvous,
                          .budget = proposal.budget,
                          .proposals = trial_->answers,
                          .spelled = proposal.spelled};
      const auto started = reservations_.reserve(wanted);
      if (!started) {
        throw InvalidError(fmt::format(
            "this machine lacks the resources for the trial's {}; state what it has with --cpus, "
            "--gpus, --memory or --resource, or ask for less, as with --set resources.gpus=0",
            counted(needs.workers, "worker")));
      }
      if (rank == 0) rendezvous = started->rendezvous;
      workers.push_back(std::move(wanted));
    }
    return workers;
  }

  GroupOutcome run_setup(ForegroundGroup& group) {
    const std::string temporary = folder_.new_scratch_path();
    value_or_throw(folder_.make_trial_folder(temporary));
    auto launch = value_or_throw(launcher_.for_setup(plan_.spec, plan_.spec.workdir, temporary));
    // With no objectives, nothing that the script prints is taken for a score.
    GroupOutcome outcome = group.run({.workdir = plan_.spec.workdir}, {in_foreground(launch)});
    if (auto& error = outcome.worker.error) {
      const std::string cause = error->kind == ErrorKind::exception ? error->type + ": " : "";
      error = {ErrorKind::launch, "setup",
               fmt::format("setup failed: {}{}", cause, error->message)};
    }
    return outcome;
  }

  /// Makes the worker's folders and input files.
  ForegroundWorker::Options prepare(const WantedWorker& wanted, const std::string& trial_dir) {
    const Spec& spec = plan_.spec;
    agent::TrialPaths paths{.workdir = io::absolute_path(spec.workdir),
                            .trial_dir = trial_dir,
                            .support_dir = folder_.new_scratch_path(),
                            .payload = trial_->payload,
                            .inputs = options_->inputs};
    if (spec.function) paths.python = value_or_throw(agent::choose_python(*spec.function));
    value_or_throw(io::make_folders(paths.trial_dir));
    value_or_throw(io::make_folders(paths.temporary()));
    paths.confined = spec.sandbox.level == SandboxLevel::strict;
    const auto& reserved = reservations_.reservation_of(wanted.worker);
    ForegroundWorker::Options worker =
        in_foreground(value_or_throw(launcher_.for_trial(plan_, wanted, reserved, paths)).request);
    worker.wanted = wanted;
    worker.notice = value_or_throw(agent::write_input_files(spec, wanted, paths));
    if (spec.metrics_file && wanted.rank == 0) worker.metrics_files.emplace(spec, wanted, paths);
    return worker;
  }

  [[nodiscard]] ForegroundWorker::Options in_foreground(supervisor::LaunchRequest launch) const {
    if (launch.sandbox && io::exists(options_->state_folder)) {
      launch.sandbox->hidden.push_back(io::absolute_path(options_->state_folder));
    }
    return {.launch = std::move(launch), .stdout_target = options_->stdout_target};
  }

  const ChosenTrial* trial_;
  const ForegroundOptions* options_;
  agent::ParsedPlan plan_;
  agent::AgentFolder folder_;
  agent::Reservations reservations_;
  agent::Launcher launcher_;
};

}  // namespace

GroupOutcome run_in_foreground(const ChosenTrial& trial, const ForegroundOptions& options) {
  return ForegroundTrial{trial, options}.run();
}

}  // namespace tunemq::cli
