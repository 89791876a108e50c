#include "agent/launch/sandbox.hpp"

#include <fmt/format.h>

#include "agent/supervisor/strict_sandbox.hpp"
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

std::string strict_sandbox_advice() {
  const std::string install = io::find_program("bwrap") ? "" : "apt install bubblewrap, and ";
  const auto restricted = io::read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
  if (restricted && restricted->starts_with('1')) {
    return install +
           "let bubblewrap make namespaces, which AppArmor forbids here: apt install "
           "apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to "
           "/etc/apparmor.d/, and run systemctl reload apparmor";
  }
  return install + "allow user namespaces, which most containers forbid, or use a newer kernel";
}

}  // namespace tunemq::agent
