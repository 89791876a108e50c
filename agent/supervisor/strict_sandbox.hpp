/// How `sandbox: strict` is enforced: by Landlock and seccomp, or by bubblewrap's namespaces.
#pragma once

#include "agent/supervisor/messages.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::supervisor {

/// From this version on, Landlock keeps signals within a tree (Linux 6.12).
inline constexpr int kLandlockWithSignals = 6;
/// From this one on, it guards Unix sockets that have a path.
inline constexpr int kLandlockWithSockets = 9;

/// 0 if this kernel, or the container's profile, has no Landlock.
[[nodiscard]] int landlock_version();
[[nodiscard]] bool can_filter_sockets();

/// Limits the calling thread, and whatever it starts, to the paths of `sandbox`. It cannot be
/// undone.
Result<> restrict_paths(const SandboxRules& sandbox);

/// For a process that is about to exec: applies all of `sandbox` that bubblewrap does not.
Result<> enter_sandbox(const SandboxRules& sandbox);

/// The words to put before a command, so that bubblewrap runs it in `sandbox`.
[[nodiscard]] std::vector<std::string> bubblewrap_words(const SandboxRules& sandbox);

/// Whether `path` is `folder`, or lies below it.
[[nodiscard]] bool is_within(std::string_view path, std::string_view folder);

}  // namespace tunemq::supervisor
