#include "agent/execution/launcher.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/core/watchdog.hpp"
#include "io/files/files.hpp"
#include "io/log.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::agent {
namespace {

using Words = std::vector<std::string>;

constexpr std::int64_t kKernelMemory = std::int64_t{16} << 20U;
constexpr std::size_t kMostEnvironments = 1024;

/// What a fleet's agent passes on. docs/trials.md has the same list.
constexpr auto kPassed = std::to_array<std::string_view>({"PATH",
                                                          "HOME",
                                                          "USER",
                                                          "LOGNAME",
                                                          "SHELL",
                                                          "TMPDIR",
                                                          "TZ",
                                                          "LANG",
                                                          "LANGUAGE",
                                                          "LC_*",
                                                          "LD_LIBRARY_PATH",
                                                          "XDG_CACHE_HOME",
                                                          "SSL_CERT_FILE",
                                                          "SSL_CERT_DIR",
                                                          "PYTHONPATH",
                                                          "PYTHONHOME",
                                                          "VIRTUAL_ENV",
                                                          "CONDA_PREFIX",
                                                          "CONDA_DEFAULT_ENV",
                                                          "PYENV_ROOT",
                                                          "PYENV_VERSION",
                                                          "JAVA_HOME",
                                                          "CUDA_*",
                                                          "CUDNN_*",
                                                          "NCCL_*",
                                                          "GLOO_*",
                                                          "NVIDIA_DRIVER_CAPABILITIES",
                                                          "ROCM_*",
                                                          "HIP_*",
                                                          "HSA_*",
                                                          "ONEAPI_ROOT",
                                                          "MKLROOT",
                                                          "OCL_ICD_*"});

/// Never passed on: the way to the broker and its store, and what an enclosing trial was told.
constexpr auto kWithheld = std::to_array<std::string_view>(
    {"TUNEMQ_BROKER", "TUNEMQ_KEY*", "TUNEMQ_REDIS*", "TUNEMQ_UI_TOKEN", "TUNEMQ_BUDGET",
     "TUNEMQ_CHECKPOINT", "TUNEMQ_STACKS"});

bool matches_any(const auto& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

Words as_entries(const Variables& variables) {
  Words entries;
  entries.reserve(variables.size() + 1);
  for (const auto& [name, value] : variables) entries.push_back(name + '=' + value);
  return entries;
}

std::string as_block(const Variables& variables) {
  std::string block;
  for (const std::string& entry : as_entries(variables)) {
    block.append(entry, 0, entry.find('\0')) += '\0';
  }
  return block;
}

/// Equal for trials whose shared variables and cores are equal.
std::string setting_of(const Job& job, const Confinement& confinement, const std::string& workdir) {
  std::string key = job.plan.id + '\n' + workdir;
  for (const auto& [name, value] : confinement.set) key.append("\n").append(name).append(value);
  for (const std::int64_t core : confinement.placement.cores) key += ' ' + std::to_string(core);
  return key;
}

void prepend_path(std::string& list, const std::string& folder) {
  list = list.empty() ? folder : folder + ':' + list;
}

std::string format_step(Step step) {
  const bool whole = step.value == std::floor(step.value) && std::abs(step.value) < 1e15;
  return whole ? std::to_string(static_cast<std::int64_t>(step.value)) : format_float(step.value);
}

void add_trial_variables(Variables& variables, const Spec& spec, const WantedWorker& wanted,
                         const WorkerReservation& reserved, const TrialPaths& paths) {
  variables["TUNEMQ_PARAMS"] = to_json(wanted.params);
  for (const auto& [name, value] : wanted.params) {
    variables[parameter_variable(name)] = parameter_text(spec, name, value);
  }
  variables["TUNEMQ_TRIAL"] = std::to_string(wanted.trial);
  variables["TUNEMQ_ATTEMPT"] = std::to_string(wanted.attempt);
  variables["TUNEMQ_SEED"] = std::to_string(wanted.seed);
  variables["TUNEMQ_TRIAL_DIR"] = paths.trial_dir;
  variables["TUNEMQ_FD"] = "3";
  if (wanted.budget) variables["TUNEMQ_BUDGET"] = format_step(*wanted.budget);
  if (paths.checkpoint) variables["TUNEMQ_CHECKPOINT"] = *paths.checkpoint;
  if (const auto& rendezvous = wanted.rank == 0 ? reserved.rendezvous : wanted.rendezvous) {
    variables["RANK"] = std::to_string(wanted.rank);
    variables["LOCAL_RANK"] = std::to_string(reserved.local_rank);
    variables["WORLD_SIZE"] = std::to_string(wanted.world_size);
    variables["MASTER_ADDR"] = rendezvous->address;
    variables["MASTER_PORT"] = std::to_string(rendezvous->port);
  }
}

Words shell(const std::string& script) { return {"/bin/sh", "-e", "-c", script}; }

Words command_words(const Spec& spec, const WantedWorker& wanted, const TrialPaths& paths) {
  if (spec.script) return shell(*spec.script);
  if (spec.function) return {paths.python, "-m", "tunemq._worker", paths.payload};
  return expand_command(spec, wanted.params,
                        {.trial = wanted.trial,
                         .seed = wanted.seed,
                         .trial_dir = paths.trial_dir,
                         .params_file = paths.params_file(),
                         .workdir = paths.workdir,
                         .budget = wanted.budget,
                         .checkpoint = paths.checkpoint});
}

/// Where the script, or `-m`, stands in `python [OPTION...] SCRIPT ...`.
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
    : agent_folder_(&agent_folder), sandbox_(std::move(sandbox)), hidden_{agent_folder.root()} {
  if (options.key_file) hidden_.push_back(io::absolute_path(*options.key_file));
  // A parent keeps the agent's folder within that of its broker, which has every trial's files.
  if (options.attached) hidden_.push_back(io::absolute_path(agent_folder.root() + "/.."));
  const bool within_trial = environment.contains("TUNEMQ_TRIAL");
  for (const auto& [name, value] : environment) {
    if (matches_any(kWithheld, name) || (within_trial && name.starts_with("PARAM_"))) continue;
    if (options.inherit_env || matches_any(kPassed, name) || matches_any(options.pass_env, name)) {
      inherited_.emplace(name, value);
    }
  }
  for (const auto& [name, value] : agent_folder.user_variables()) inherited_[name] = value;
  // An unmodified script's lines arrive as it prints them, and a crash names its line.
  inherited_["PYTHONUNBUFFERED"] = "1";
  inherited_["PYTHONFAULTHANDLER"] = "1";
}

Variables Launcher::shared_variables(const Spec& spec, const Confinement& confinement,
                                     const std::string& workdir) const {
  Variables variables = inherited_;
  for (const std::string& name : confinement.drop) variables.erase(name);
  for (const auto& [name, value] : confinement.set) variables[name] = value;
  for (const auto& [name, value] : spec.env) variables[name] = value;
  variables["TUNEMQ_EXPERIMENT"] = spec.name;
  variables["TUNEMQ_WORKDIR"] = workdir;
  variables["PWD"] = workdir;
  if (spec.function) prepend_path(variables["PYTHONPATH"], workdir);
  prepend_path(variables["PYTHONPATH"], agent_folder_->runtime());
  return variables;
}

Result<Launcher::Prepared> Launcher::for_trial(const Job& job, const WantedWorker& wanted,
                                               const WorkerReservation& reserved,
                                               const TrialPaths& paths) {
  const Spec& spec = job.spec;
  const Confinement& confinement = reserved.reservation.confinement();
  const Placement& placement = confinement.placement;
  Prepared prepared{
      {.cores = placement.cores, .memory = wanted.demand.memory, .user = agent_folder_->user()}};
  supervisor::LaunchRequest& launch = prepared.launch;
  launch.command.argv = command_words(spec, wanted, paths);
  launch.command.folder = spec.isolate_cwd ? paths.trial_dir : paths.workdir;

  const std::string setting = setting_of(job, confinement, paths.workdir);
  if (environments_.size() == kMostEnvironments) environments_.clear();
  std::string& environment = environments_[setting];
  if (environment.empty())
    environment = as_block(shared_variables(spec, confinement, paths.workdir));
  launch.environment = environment;
  if (auto words = server_words(job, launch.command.argv, paths)) {
    // Libraries read their thread and device settings once, so a server serves one placement.
    launch.warm = {*std::move(words), {}, paths.workdir};
    prepared.warm_process.key = setting + '\n' + join(launch.warm->argv, "\n");
    prepared.warm_process.holds_devices = spec.function && spec.process == ProcessMode::reuse &&
                                          !(placement.gpus.empty() && placement.xpus.empty());
  }
  Variables variables{{"PWD", launch.command.folder}};
  add_trial_variables(variables, spec, wanted, reserved, paths);
  const bool strict = spec.sandbox.level == SandboxLevel::strict;
  if (strict) variables["TMPDIR"] = paths.temporary();
  launch.command.variables = as_entries(variables);
  if (!strict) return prepared;

  supervisor::SandboxRules sandbox{.writable = {paths.trial_dir, paths.temporary()},
                                   .readable = {paths.workdir, paths.support_dir},
                                   .network = spec.sandbox.network};
  if (!paths.payload.empty()) sandbox.readable.push_back(paths.payload);
  if (auto enclosed = add_strict_sandbox(launch, std::move(sandbox)); !enclosed)
    return enclosed.failure();
  return prepared;
}

Result<supervisor::LaunchRequest> Launcher::for_setup(const Spec& spec, const std::string& workdir,
                                                      const std::string& temporary) const {
  Variables variables = shared_variables(spec, {}, workdir);
  const bool strict = spec.sandbox.level == SandboxLevel::strict;
  if (strict) variables["TMPDIR"] = temporary;
  supervisor::LaunchRequest launch{.command = {shell(*spec.setup), {}, workdir},
                                   .environment = as_block(variables),
                                   .user = agent_folder_->user()};
  if (!strict) return launch;
  // It has the network, since installing packages is what it is for.
  if (auto enclosed = add_strict_sandbox(launch, {.writable = {workdir, temporary}}); !enclosed)
    return enclosed.failure();
  return launch;
}

Result<> Launcher::add_strict_sandbox(supervisor::LaunchRequest& launch,
                                      supervisor::SandboxRules sandbox) const {
  if (!sandbox_) return sandbox_.failure();
  if (!sandbox.network && !sandbox_->isolates_network) {
    return invalid("this agent cannot enforce `network: false`");
  }
  sandbox.hidden = hidden_;
  sandbox.tasks = kStrictTasks;
  sandbox.bubblewrap = sandbox_->bubblewrap;
  sandbox.readable.push_back(agent_folder_->runtime() + "/sitecustomize.py");
  launch.sandbox = std::move(sandbox);
  return {};
}

std::optional<Cgroup> Launcher::make_cgroup(std::int64_t memory) {
  if (!cgroups_) return std::nullopt;
  // The kernel's limits lie an eighth above the watchdogs', which give better errors. It also
  // counts its own memory for the trial.
  auto group = cgroups_->make(kStrictTasks + (kStrictTasks / 8),
                              memory == 0 ? 0 : memory + (memory / 8) + kKernelMemory);
  if (group) return *std::move(group);
  io::log_warning("strict trials get no control groups: " + group.failure().message);
  cgroups_.reset();
  return std::nullopt;
}

std::optional<Words> Launcher::server_words(const Job& job, const Words& command,
                                            const TrialPaths& paths) {
  const Spec& spec = job.spec;
  const bool wanted = spec.function ? spec.process != ProcessMode::fresh : !spec.preload.empty();
  if (!wanted || unforked_plans_.contains(job.plan.id)) return std::nullopt;

  Words words;
  if (spec.sandbox.level == SandboxLevel::strict) {
    stop_forking(job, "the strict sandbox is made for one trial");
    return std::nullopt;
  }
  if (spec.function) {
    words = {paths.python, agent_folder_->fork_server(), std::string(name_of(spec.process)),
             paths.payload};
  } else if (const auto script = find_python_script(command)) {
    words.assign(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(*script));
    words.insert(words.end(), {agent_folder_->fork_server(), "script", command[*script]});
  } else {
    stop_forking(job,
                 "`preload` needs a command of the form `python SCRIPT` or `python -m MODULE`");
    return std::nullopt;
  }
  words.insert(words.end(), spec.preload.begin(), spec.preload.end());
  return words;
}

void Launcher::stop_forking(const Job& job, const std::string& reason) {
  if (!unforked_plans_.insert(job.plan.id).second) return;
  io::log_warning(job.spec.name + ": each trial starts a fresh process, because " + reason);
}

}  // namespace tunemq::agent
