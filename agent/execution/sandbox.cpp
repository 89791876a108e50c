#include "agent/execution/sandbox.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "agent/supervisor/strict_sandbox.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kProbeTimeout{10};

bool bubblewrap_works(const std::string& program, bool network) {
  std::vector<std::string> words =
      supervisor::bubblewrap_words({.network = network, .bubblewrap = program});
  words.insert(words.end(), {"/bin/sh", "-c", ":"});
  auto child = io::Child::spawn({.argv = words});
  const auto status = child ? child->wait(kProbeTimeout) : std::nullopt;
  return status && status->succeeded();
}

std::optional<StrictSandbox> probe_bubblewrap() {
  const auto program = io::find_program("bwrap");
  if (program && bubblewrap_works(*program, false)) return StrictSandbox{program, true};
  if (program && bubblewrap_works(*program, true)) return StrictSandbox{program, false};
  return std::nullopt;
}

}  // namespace

std::string StrictSandbox::describe() const {
  return bubblewrap ? "bubblewrap" : "Landlock " + std::to_string(supervisor::landlock_version());
}

Result<StrictSandbox> probe_strict_sandbox() {
  const std::string only = io::environment_variable("TUNEMQ_SANDBOX").value_or("");
  if (!only.empty() && only != "landlock" && only != "bubblewrap") {
    return invalid(fmt::format("TUNEMQ_SANDBOX must be landlock or bubblewrap, not '{}'", only));
  }
  const int landlock = only == "bubblewrap" ? 0 : supervisor::landlock_version();
  // An older Landlock cannot keep a trial from a local broker's socket, but bubblewrap can.
  if (landlock < supervisor::kLandlockWithSockets && only != "landlock") {
    if (auto sandbox = probe_bubblewrap()) return *std::move(sandbox);
  }
  if (landlock >= supervisor::kLandlockWithSignals) {
    return StrictSandbox{.isolates_network = supervisor::can_filter_sockets()};
  }
  return Failure{FailureCode::not_found,
                 "`sandbox: strict` needs Landlock of Linux 6.12 or later, or bubblewrap and "
                 "permission to make namespaces"};
}

Result<> pack_for_trial(const std::string& folder, const std::string& archive,
                        const std::optional<supervisor::User>& user,
                        std::optional<supervisor::SandboxRules> sandbox) {
  const std::string path = io::absolute_path(folder);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0)
    return invalid(io::system_failure("cannot read " + folder).message);
  if (!S_ISDIR(status.st_mode)) return invalid("it is a file; name the folder that holds it");
  if (user && status.st_uid != user->uid) return invalid("the folder is not the trial's own");
  if (!sandbox) return io::pack_folder(path, archive);

  const auto holds = [&path](const std::string& own) { return supervisor::is_within(path, own); };
  if (std::ranges::none_of(sandbox->writable, holds)) {
    return invalid("in the strict sandbox it must lie in $TUNEMQ_TRIAL_DIR or $TMPDIR");
  }
  if (supervisor::landlock_version() == 0) return io::pack_folder(path, archive);
  // The trial is alive, and could swap a folder for a link after that check. Landlock cannot be
  // lifted from a thread again, so the packing gets a thread of its own.
  sandbox->writable.push_back(archive.substr(0, archive.rfind('/')));
  Result<> result;
  std::thread{[&] {
    result = supervisor::restrict_paths(*sandbox);
    if (result) result = io::pack_folder(path, archive);
  }}.join();
  return result;
}

}  // namespace tunemq::agent
