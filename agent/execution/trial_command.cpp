#include "agent/execution/trial_command.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kCaptureVariable = "TUNEMQ_CAPTURE";

/// What a fleet's agent passes on. docs/trials.md has the same list.
// clang-format off
constexpr auto kPassed = std::to_array<std::string_view>({
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*",
    "LD_LIBRARY_PATH", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH",
    "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_ROOT", "PYENV_VERSION",
    "JAVA_HOME", "CUDA_*", "CUDNN_*", "NCCL_*", "GLOO_*", "NVIDIA_DRIVER_CAPABILITIES", "ROCM_*",
    "HIP_*", "HSA_*", "ONEAPI_ROOT", "MKLROOT", "OCL_ICD_*"});
// clang-format on

/// Never passed on: the way to the broker and its store, and what an enclosing trial was told.
constexpr auto kWithheld = std::to_array<std::string_view>(
    {"TUNEMQ_BROKER", "TUNEMQ_KEY*", "TUNEMQ_REDIS*", "TUNEMQ_UI_TOKEN", "TUNEMQ_BUDGET",
     "TUNEMQ_CHECKPOINT", "TUNEMQ_STACKS", "TUNEMQ_FD_INODE", kCaptureVariable});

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

/// The metrics that the spec records, with the objectives first.
List recorded_metrics(const Spec& spec) {
  List names;
  const auto add = [&names](const Value& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const Objective& objective : spec.objectives) add(objective.metric);
  for (const auto& [name, bound] : spec.constraints) add(name);
  for (const std::string& name : spec.metrics) add(name);
  return names;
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
  return to_json(Map{{"frameworks", std::move(frameworks)},
                     {"automatic", spec.capture.automatic},
                     {"nested", List(spec.arguments.nested.begin(), spec.arguments.nested.end())},
                     {"metrics", reports ? recorded_metrics(spec) : List{}}});
}

}  // namespace

std::vector<std::string> shell_command(const std::string& script) {
  return {"/bin/sh", "-e", "-c", script};
}

std::vector<std::string> trial_command(const Spec& spec, const WantedWorker& wanted,
                                       const TrialPaths& paths) {
  if (spec.script) return shell_command(*spec.script);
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

Result<> make_support_dir(const TrialPaths& paths) {
  // It belongs to the agent, so a trial of another user cannot swap an archive in it for a link.
  if (::mkdir(paths.support_dir.c_str(), 0711) == 0 || errno == EEXIST) return {};
  return io::system_failure("cannot create the folder " + paths.support_dir);
}

Result<> write_input_files(const Spec& spec, const WantedWorker& wanted, const TrialPaths& paths) {
  if (!uses_placeholder(spec, "params_file")) return {};
  if (auto made = make_support_dir(paths); !made) return made;
  return io::replace_file(paths.params_file(), params_text(spec, wanted.params) + '\n');
}

Variables inherited_variables(const Variables& environment, bool inherit_all,
                              const std::vector<std::string>& passed) {
  Variables inherited;
  const bool within_trial = environment.contains("TUNEMQ_TRIAL");
  for (const auto& [name, value] : environment) {
    if (matches_any(kWithheld, name) || (within_trial && name.starts_with("PARAM_"))) continue;
    if (inherit_all || matches_any(kPassed, name) || matches_any(passed, name)) {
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
    variables[parameter_variable(name)] = parameter_text(spec, name, value);
  }
  if (wanted.budget) variables["TUNEMQ_BUDGET"] = format_step(*wanted.budget);
  if (paths.checkpoint) variables["TUNEMQ_CHECKPOINT"] = *paths.checkpoint;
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
