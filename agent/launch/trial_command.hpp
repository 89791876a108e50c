/// The command line, environment and input files of one trial. Nothing here needs a broker or a
/// supervisor, so `tunemq try` starts a trial from the same parts as an agent's Launcher does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/resource_pool.hpp"
#include "schemas/messages/agent_messages.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// Where one worker's files are. All paths are absolute.
struct TrialPaths {
  std::string workdir;    ///< The code.
  std::string trial_dir;  ///< The trial's private folder.
  /// Files that the agent keeps for the trial, such as its parameters. Most trials need none, so
  /// the folder is made on first use.
  std::string support_dir;
  std::optional<std::string> checkpoint;  ///< The folder to resume from.
  std::string payload;                    ///< A function trial's pickled function.
  std::string python;                     ///< The interpreter that runs it.
  std::string inputs;  ///< With `after`, the folder of what those experiments made.
  /// The trial may read less than the agent: it runs as another user, or in the strict sandbox.
  bool confined = false;

  [[nodiscard]] std::string params_file() const { return support_dir + "/params.json"; }
  /// A strict trial's $TMPDIR.
  [[nodiscard]] std::string temporary() const { return support_dir + "/tmp"; }
  /// The trial's current folder when it starts.
  [[nodiscard]] const std::string& start_dir(const Spec& spec) const {
    return spec.isolate_cwd ? trial_dir : workdir;
  }
  /// Where the agent may read files on the trial's behalf; see read_trial_file().
  [[nodiscard]] std::vector<std::string> readable_folders() const {
    return confined ? std::vector{workdir, trial_dir} : std::vector<std::string>{};
  }
};

/// The program and its arguments.
[[nodiscard]] std::vector<std::string> trial_command(const Spec& spec, const WantedWorker& wanted,
                                                     const TrialPaths& paths);

/// The command that runs a spec's `script` or `setup`.
[[nodiscard]] std::vector<std::string> shell_command(const std::string& script);

/// Writes the files that the command's placeholders name into `paths.support_dir`, which it makes
/// if there are any. Gives a notice if the spec's `config` has no place for a parameter.
Result<std::optional<Notice>> write_input_files(const Spec& spec, const WantedWorker& wanted,
                                                const TrialPaths& paths);

/// The spec's `metrics_file` as an absolute glob, with its placeholders filled in.
[[nodiscard]] std::string metrics_file_pattern(const Spec& spec, const WantedWorker& wanted,
                                               const TrialPaths& paths);

/// Makes `paths.support_dir`, unless it is there.
Result<> make_support_dir(const TrialPaths& paths);

// A trial's environment has three layers, each of which overrides the one before.

/// The first layer is what trials inherit of `environment`: everything if `inherit_all`, and
/// otherwise a fixed list and the names in `passed`, each of which may end in `*`. The broker's
/// address and keys are never inherited, and the ranks of Slurm, MPI or torchrun only if `passed`.
[[nodiscard]] Variables inherited_variables(const Variables& environment, bool inherit_all,
                                            const std::vector<std::string>& passed);

/// Returns `inherited` with the second layer, which is the same for all trials of a spec on the
/// same cores and devices. `python_folder` is where write_python_files() has written.
[[nodiscard]] Variables shared_variables(Variables inherited, const Spec& spec,
                                         const Confinement& confinement, const std::string& workdir,
                                         const std::string& python_folder);

/// The third layer alone: the trial's parameters, numbers and folders. It says that the report
/// socket is descriptor 3.
[[nodiscard]] Variables trial_variables(const Spec& spec, const WantedWorker& wanted,
                                        const TrialPaths& paths);

/// The entry `TUNEMQ_FD_INODE=N` for the trial's end of its report socket. A process in the trial
/// can inherit TUNEMQ_FD and have another socket at that number, to which nothing must be written.
[[nodiscard]] std::string report_socket_entry(int socket);

/// The environment of `setup`: that of shared_variables(), with no reservation and no capture.
[[nodiscard]] Variables setup_variables(Variables inherited, const Spec& spec,
                                        const std::string& workdir,
                                        const std::string& python_folder);

/// The variables as `NAME=value` entries.
[[nodiscard]] std::vector<std::string> as_entries(const Variables& variables);

}  // namespace tunemq::agent
