#include "agent/launch/trial_command.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "agent/launch/trial_files.hpp"
#include "io/files/files.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/config_file.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kCaptureVariable = "TUNEMQ_CAPTURE";
constexpr const char* kResumeVariable = "TUNEMQ_CAPTURE_RESUME";

/// What a fleet's agent passes on. docs/trials.md has the same list.
// clang-format off
constexpr auto kPassed = std::to_array<std::string_view>({
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*",
    "LD_LIBRARY_PATH", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH",
    "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_ROOT", "PYENV_VERSION",
    "JAVA_HOME", "CUDA_*", "CUDNN_*", "NCCL_*", "GLOO_*", "NVIDIA_DRIVER_CAPABILITIES", "ROCM_*",
    "HIP_*", "HSA_*", "ONEAPI_ROOT", "MKLROOT", "OCL_ICD_*", "ZE_FLAT_DEVICE_HIERARCHY"});
// clang-format on

/// Never passed on: the way to the broker and its store, and what an enclosing trial was told.
constexpr auto kWithheld = std::to_array<std::string_view>(
    {"TUNEMQ_BROKER", "TUNEMQ_KEY*", "TUNEMQ_REDIS*", "TUNEMQ_UI_TOKEN", "TUNEMQ_BUDGET",
     "TUNEMQ_CHECKPOINT", "TUNEMQ_CONFIG", "TUNEMQ_INPUTS", "TUNEMQ_STACKS", "TUNEMQ_FD_INODE",
     kCaptureVariable, kResumeVariable});

/// What srun, mpirun or torchrun has told the agent of its own place among their tasks. Frameworks
/// would take a trial for one of those tasks, so these are passed on only if they are asked for.
constexpr auto kLauncherRanks = std::to_array<std::string_view>(
    {"SLURM_NTASKS*", "SLURM_NPROCS", "SLURM_TASKS_PER_NODE", "SLURM_PROCID", "SLURM_LOCALID",
     "SLURM_NODEID", "SLURM_GTIDS", "SLURM_STEP_*", "OMPI_COMM_WORLD_*", "PMI_*", "PMIX_*",
     "TORCHELASTIC_*"});

bool matches_any(const auto& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

void prepend_path(std::string& list, const std::string& folder) {
  list = list.empty() ? folder : fmt::format("{}:{}", folder, list);
}

/// A whole step has no decimal point, so that `int()` and a shell's arithmetic can read it.
std::string format_step(Step step) {
  const bool whole = step.value == std::floor(step.value) && std::abs(step.value) < 1e15;
  return whole ? std::to_string(static_cast<std::int64_t>(step.value)) : format_float(step.value);
}

/// A relative `path` starts at `folder`.
std::string path_from(const std::string& folder, const std::string& path) {
  return path.starts_with('/') ? path : fmt::format("{}/{}", folder, path);
}

/// The copy has a folder of its own, so that it can keep its name, by which programs tell its kind.
std::string config_folder(const TrialPaths& paths) { return paths.support_dir + "/config"; }

TrialContext placeholder_values(const Spec& spec, const WantedWorker& wanted,
                                const TrialPaths& paths) {
  TrialContext context{.trial = wanted.trial,
                       .seed = wanted.seed,
                       .trial_dir = paths.trial_dir,
                       .params_file = paths.params_file(),
                       .workdir = paths.workdir,
                       .budget = wanted.budget,
                       .checkpoint = paths.checkpoint,
                       .spelled = wanted.spelled};
  if (spec.config) {
    const std::string& base = spec.config->path;
    context.config = path_from(config_folder(paths), base.substr(base.rfind('/') + 1));
  }
  return context;
}

Result<std::optional<Notice>> write_config(const Spec& spec, const WantedWorker& wanted,
                                           const TrialPaths& paths) {
  const auto base = read_trial_file(path_from(paths.workdir, spec.config->path), limits::kSpecBytes,
                                    paths.readable_folders());
  if (!base)
    return invalid(fmt::format("config {}: {}", spec.config->path, base.failure().message));
  const TrialContext context = placeholder_values(spec, wanted, paths);
  const auto config = make_trial_config(spec, *base, wanted.params, context);
  if (!config) return config.failure();
  Result<> written = make_support_dir(paths);
  if (written) written = io::make_folders(config_folder(paths));
  if (written) written = io::replace_file(context.config, config->text);
  if (!written) return written.failure();
  return config->warning ? std::optional(Notice{"config", *config->warning}) : std::nullopt;
}

/// The JSON that tells agent/python/_tunemq_capture what to hook, if there is anything.
std::optional<std::string> capture_settings(const Spec& spec) {
  // A spec that says where its scores are gets no automatic reports, but a W&B script still needs
  // its parameters in `wandb.config`.
  const bool reports = !(spec.capture.automatic && (spec.pattern || spec.metrics_file));
  List frameworks;
  for (const Framework framework : spec.capture.frameworks) {
    if (reports || framework == Framework::wandb) frameworks.emplace_back(name_of(framework));
  }
  if (frameworks.empty()) return std::nullopt;
  const auto metrics = reports ? recorded_metrics(spec) : std::vector<std::string>{};
  return to_json(Map{{"frameworks", std::move(frameworks)},
                     {"automatic", spec.capture.automatic},
                     {"scores_best", spec.score == ScoreRule::best},
                     {"nested", List(spec.arguments.nested.begin(), spec.arguments.nested.end())},
                     {"metrics", List(metrics.begin(), metrics.end())}});
}

}  // namespace

std::vector<std::string> shell_command(const std::string& script) {
  return {"/bin/sh", "-e", "-c", script};
}

std::vector<std::string> trial_command(const Spec& spec, const WantedWorker& wanted,
                                       const TrialPaths& paths) {
  if (spec.script) return shell_command(*spec.script);
  if (spec.function) return {paths.python, "-m", "tunemq._worker", paths.payload};
  return expand_command(spec, wanted.params, placeholder_values(spec, wanted, paths));
}

Result<> make_support_dir(const TrialPaths& paths) {
  // It belongs to the agent, so a trial of another user cannot swap an archive in it for a link.
  // That user must be able to read it, or bubblewrap cannot mount the $TMPDIR inside.
  if (::mkdir(paths.support_dir.c_str(), 0755) == 0 || errno == EEXIST) return {};
  return io::system_failure("cannot create the folder " + paths.support_dir);
}

Result<std::optional<Notice>> write_input_files(const Spec& spec, const WantedWorker& wanted,
                                                const TrialPaths& paths) {
  if (uses_placeholder(spec, "params_file")) {
    Result<> written = make_support_dir(paths);
    if (written) {
      written = io::replace_file(paths.params_file(), params_text(spec, wanted.params) + '\n');
    }
    if (!written) return written.failure();
  }
  if (!spec.config) return std::optional<Notice>{};
  return write_config(spec, wanted, paths);
}

std::string metrics_file_pattern(const Spec& spec, const WantedWorker& wanted,
                                 const TrialPaths& paths) {
  const TrialContext context = placeholder_values(spec, wanted, paths);
  return path_from(paths.start_dir(spec),
                   expand_template(spec, wanted.params, context, *spec.metrics_file));
}

Variables inherited_variables(const Variables& environment, bool inherit_all,
                              const std::vector<std::string>& passed) {
  Variables inherited;
  const bool within_trial = environment.contains("TUNEMQ_TRIAL");
  for (const auto& [name, value] : environment) {
    if (matches_any(kWithheld, name) || (within_trial && name.starts_with("PARAM_"))) continue;
    if ((inherit_all && !matches_any(kLauncherRanks, name)) || matches_any(kPassed, name) ||
        matches_any(passed, name)) {
      inherited.emplace(name, value);
    }
  }
  // An unmodified script's lines then arrive as it prints them, and a crash names its line.
  inherited["PYTHONUNBUFFERED"] = "1";
  inherited["PYTHONFAULTHANDLER"] = "1";
  return inherited;
}

Variables shared_variables(Variables inherited, const Spec& spec, const Confinement& confinement,
                           const std::string& workdir, const std::string& python_folder) {
  Variables variables = std::move(inherited);
  for (const std::string& name : confinement.drop) variables.erase(name);
  for (const auto& [name, value] : confinement.set) variables[name] = value;
  for (const auto& [name, value] : spec.env) variables[name] = value;
  variables["TUNEMQ_EXPERIMENT"] = spec.name;
  variables["TUNEMQ_WORKDIR"] = workdir;
  variables["PWD"] = workdir;
  // It is in this layer because a fork server imports frameworks before it has any trial.
  if (auto settings = capture_settings(spec)) variables[kCaptureVariable] = *std::move(settings);
  if (spec.function) prepend_path(variables["PYTHONPATH"], workdir);
  prepend_path(variables["PYTHONPATH"], python_folder);
  return variables;
}

Variables trial_variables(const Spec& spec, const WantedWorker& wanted, const TrialPaths& paths) {
  Variables variables{{"PWD", paths.start_dir(spec)},
                      {"TUNEMQ_PARAMS", to_json(wanted.params)},
                      {"TUNEMQ_TRIAL", std::to_string(wanted.trial)},
                      {"TUNEMQ_ATTEMPT", std::to_string(wanted.attempt)},
                      {"TUNEMQ_SEED", std::to_string(wanted.seed)},
                      {"TUNEMQ_TRIAL_DIR", paths.trial_dir},
                      {"TUNEMQ_FD", "3"}};
  for (const auto& [name, value] : wanted.params) {
    variables[parameter_variable(name)] =
        parameter_text(spec, name, value, wanted.trial, wanted.spelled);
  }
  if (wanted.budget) variables["TUNEMQ_BUDGET"] = format_step(*wanted.budget);
  if (spec.config) variables["TUNEMQ_CONFIG"] = placeholder_values(spec, wanted, paths).config;
  if (!paths.inputs.empty()) variables["TUNEMQ_INPUTS"] = paths.inputs;
  if (paths.checkpoint) variables["TUNEMQ_CHECKPOINT"] = *paths.checkpoint;
  if (wanted.resume_point) variables[kResumeVariable] = to_json(to_value(*wanted.resume_point));
  return variables;
}

std::string report_socket_entry(int socket) {
  struct stat status{};
  ::fstat(socket, &status);
  return fmt::format("TUNEMQ_FD_INODE={}", status.st_ino);
}

Variables setup_variables(Variables inherited, const Spec& spec, const std::string& workdir,
                          const std::string& python_folder) {
  Variables variables = shared_variables(std::move(inherited), spec, {}, workdir, python_folder);
  variables.erase(kCaptureVariable);
  return variables;
}

std::vector<std::string> as_entries(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

}  // namespace tunemq::agent
