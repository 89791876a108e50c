#include "agent/launch/launcher.hpp"

#include <fmt/format.h>

#include "agent/core/watchdog.hpp"
#include "agent/python/python_files.hpp"
#include "io/files/files.hpp"
#include "io/log.hpp"
#include "io/process/process.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t kKernelMemory = std::int64_t{16} << 20U;
constexpr std::size_t kMaxEnvironments = 1024;

/// The form of LaunchRequest::environment. A value ends at its first NUL.
std::string as_block(const Variables& variables) {
  std::string block;
  for (const std::string& entry : as_entries(variables)) {
    block.append(entry, 0, entry.find('\0')) += '\0';
  }
  return block;
}

/// A text that is equal for trials with the same shared variables and the same cores.
std::string environment_key(const ParsedPlan& plan, const Confinement& confinement,
                            const std::string& workdir) {
  std::string key = fmt::format("{}\n{}", plan.id, workdir);
  for (const auto& [name, value] : confinement.set) key.append("\n").append(name).append(value);
  for (const std::int64_t core : confinement.placement.cores) key += fmt::format(" {}", core);
  return key;
}

/// Tells one of several workers its rank and where the others are, as torchrun does.
void add_rank_variables(Variables& variables, const WantedWorker& wanted,
                        const WorkerReservation& reserved) {
  const auto& rendezvous = wanted.rank == 0 ? reserved.rendezvous : wanted.rendezvous;
  if (!rendezvous) return;
  variables["RANK"] = std::to_string(wanted.rank);
  variables["WORLD_SIZE"] = std::to_string(wanted.world_size);
  variables["LOCAL_RANK"] = std::to_string(reserved.local_rank);
  variables["LOCAL_WORLD_SIZE"] = std::to_string(reserved.local_world_size);
  // The broker gives each agent consecutive ranks. Rounding up keeps node 0 for rank 0's agent
  // where the agents have unequal numbers of them.
  const std::int64_t first_here = wanted.rank - reserved.local_rank;
  const std::int64_t node =
      (first_here + reserved.local_world_size - 1) / reserved.local_world_size;
  variables["GROUP_RANK"] = variables["NODE_RANK"] = std::to_string(node);
  variables["MASTER_ADDR"] = rendezvous->address;
  variables["MASTER_PORT"] = std::to_string(rendezvous->port);
  // With this, Lightning takes RANK as it is, and does not work it out or ask Slurm or MPI.
  variables["TORCHELASTIC_RUN_ID"] =
      fmt::format("{}-{}-{}", wanted.plan, wanted.trial, wanted.attempt);
}

/// The index of SCRIPT, or of `-m`, in `python [OPTION...] SCRIPT ...`. Any other command, such as
/// `python -c`, has none.
std::optional<std::size_t> find_python_script(const Words& command) {
  if (command.empty()) return std::nullopt;
  const std::string_view program = command.front();
  if (!program.substr(program.rfind('/') + 1).starts_with("python")) return std::nullopt;
  for (std::size_t index = 1; index < command.size(); ++index) {
    const std::string& word = command[index];
    if (!word.starts_with('-') || (word == "-m" && index + 1 < command.size())) return index;
    if (word == "-W" || word == "-X") {
      ++index;
    } else if (word.size() == 1 || (word[1] != 'W' && word[1] != 'X' &&
                                    word.find_first_of("cm-", 1) != std::string::npos)) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

Launcher::Launcher(const AgentOptions& options, const AgentFolder& agent_folder,
                   const Variables& environment, Result<StrictSandbox> sandbox)
    : agent_folder_(&agent_folder),
      sandbox_(std::move(sandbox)),
      hidden_paths_{agent_folder.root()},
      inherited_(inherited_variables(environment, options.inherit_env, options.pass_env)) {
  if (options.key_file) hidden_paths_.push_back(io::absolute_path(*options.key_file));
  // Under `tunemq run`, the agent's folder lies in the state folder, which has every trial's files.
  if (options.attached) hidden_paths_.push_back(io::absolute_path(agent_folder.root() + "/.."));
  for (const auto& [name, value] : agent_folder.user_variables()) inherited_[name] = value;
  // A script runs `tunemq suggest`, also where the agent was started by its path.
  if (inherited_.contains("PATH") && !io::find_program("tunemq")) {
    const std::string program = io::own_program();
    inherited_["PATH"] += ':' + program.substr(0, program.rfind('/'));
  }
}

Result<Launcher::TrialLaunch> Launcher::for_trial(const ParsedPlan& plan,
                                                  const WantedWorker& wanted,
                                                  const WorkerReservation& reserved,
                                                  const TrialPaths& paths) {
  const Spec& spec = plan.spec;
  const Confinement& confinement = reserved.reservation.confinement();
  const Placement& placement = confinement.placement;
  TrialLaunch launch{
      {.cores = placement.cores, .memory = wanted.demand.memory, .user = agent_folder_->user()}};
  supervisor::LaunchRequest& request = launch.request;
  request.command.argv = trial_command(spec, wanted, paths);
  request.command.folder = paths.start_dir(spec);

  const std::string key =
      environment_key(plan, confinement, paths.workdir) + agent_folder_->python();
  if (environments_.size() == kMaxEnvironments) environments_.clear();
  std::string& environment = environments_[key];
  if (environment.empty()) {
    environment = as_block(
        shared_variables(inherited_, spec, confinement, paths.workdir, agent_folder_->python()));
  }
  request.environment = environment;
  if (auto words = fork_server_command(plan, request.command.argv, paths)) {
    // Libraries read their thread and device settings once, so a server serves one placement.
    request.fork_server = {*std::move(words), {}, paths.workdir};
    launch.warm_process.key = fmt::format("{}\n{}", key, join(request.fork_server->argv, "\n"));
    launch.warm_process.holds_devices = spec.function && spec.process == ProcessMode::reuse &&
                                        !(placement.gpus.empty() && placement.xpus.empty());
  }
  Variables variables = trial_variables(spec, wanted, paths);
  add_rank_variables(variables, wanted, reserved);
  const bool strict = spec.sandbox.level == SandboxLevel::strict;
  if (strict) variables["TMPDIR"] = paths.temporary();
  request.command.variables = as_entries(variables);
  if (!strict) return launch;

  supervisor::SandboxRules rules{.writable = {paths.trial_dir, paths.temporary()},
                                 .readable = {paths.workdir, paths.support_dir},
                                 .network = spec.sandbox.network};
  if (!paths.payload.empty()) rules.readable.push_back(paths.payload);
  if (!paths.inputs.empty()) rules.readable.push_back(paths.inputs);
  rules.has_gpus = !placement.gpus.empty();
  if (auto added = add_strict_sandbox(request, std::move(rules)); !added) return added.failure();
  return launch;
}

Result<supervisor::LaunchRequest> Launcher::for_setup(const Spec& spec, const std::string& workdir,
                                                      const std::string& temporary) const {
  Variables variables = setup_variables(inherited_, spec, workdir, agent_folder_->python());
  const bool strict = spec.sandbox.level == SandboxLevel::strict;
  if (strict) variables["TMPDIR"] = temporary;
  supervisor::LaunchRequest request{.command = {shell_command(*spec.setup), {}, workdir},
                                    .environment = as_block(variables),
                                    .user = agent_folder_->user()};
  if (!strict) return request;
  // It has the network, since installing packages is what it is for.
  if (auto added = add_strict_sandbox(request, {.writable = {workdir, temporary}}); !added) {
    return added.failure();
  }
  return request;
}

Result<> Launcher::add_strict_sandbox(supervisor::LaunchRequest& request,
                                      supervisor::SandboxRules rules) const {
  if (!sandbox_) return sandbox_.failure();
  if (!rules.network && !sandbox_->isolates_network) {
    return invalid("this agent cannot enforce `network: false`");
  }
  rules.hidden = hidden_paths_;
  rules.tasks = kStrictTasks;
  rules.bubblewrap = sandbox_->bubblewrap;
  rules.readable.push_back(agent_folder_->python());
  request.sandbox = std::move(rules);
  return {};
}

std::optional<Cgroup> Launcher::make_cgroup(std::int64_t memory) {
  if (!cgroups_) return std::nullopt;
  // The kernel's limits lie an eighth above the watchdogs', so that a watchdog usually fires first
  // and gives the better error. The kernel also charges the trial for its own memory.
  auto group = cgroups_->make(kStrictTasks + (kStrictTasks / 8),
                              memory == 0 ? 0 : memory + (memory / 8) + kKernelMemory);
  if (group) return *std::move(group);
  io::log_warning("strict trials get no control groups: " + group.failure().message);
  cgroups_.reset();
  return std::nullopt;
}

std::optional<Words> Launcher::fork_server_command(const ParsedPlan& plan, const Words& command,
                                                   const TrialPaths& paths) {
  const Spec& spec = plan.spec;
  const bool wanted = spec.function ? spec.process != ProcessMode::fresh : !spec.preload.empty();
  if (!wanted || unforked_plans_.contains(plan.id)) return std::nullopt;

  const std::string server = fork_server_file(agent_folder_->python());
  Words words;
  if (spec.sandbox.level == SandboxLevel::strict) {
    stop_forking(plan, "the strict sandbox is made for one trial");
    return std::nullopt;
  }
  if (spec.function) {
    words = {paths.python, server, std::string(name_of(spec.process)), paths.payload};
  } else if (const auto script = find_python_script(command)) {
    words.assign(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(*script));
    words.insert(words.end(), {server, "script", command[*script]});
  } else {
    stop_forking(plan,
                 "`preload` needs a command of the form `python SCRIPT` or `python -m MODULE`");
    return std::nullopt;
  }
  words.insert(words.end(), spec.preload.begin(), spec.preload.end());
  return words;
}

void Launcher::stop_forking(const ParsedPlan& plan, const std::string& reason) {
  if (!unforked_plans_.insert(plan.id).second) return;
  io::log_warning(
      fmt::format("{}: each trial starts a fresh process, because {}", plan.spec.name, reason));
}

}  // namespace tunemq::agent
