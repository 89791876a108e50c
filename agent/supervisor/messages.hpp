/// What an agent and one of its supervisors say to each other. A supervisor runs one process tree
/// at a time: `LaunchRequest`, any number of the other messages, then exactly one `Exited`. It
/// observes and acts; the agent decides. End of file from the agent ends the tree and the
/// supervisor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::supervisor {

/// A real-time signal that no common runtime uses. Python processes answer it with their stacks.
inline constexpr int kStackSignal = 59;

struct ProcessCommand {
  std::vector<std::string> argv;
  std::vector<std::string> variables;  ///< `NAME=value` entries, which override the launch's.
  std::string folder;

  static void fields(auto& self, auto& field) {
    field("argv", self.argv);
    field("variables", self.variables);
    field("folder", self.folder);
  }
};

struct User {
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  std::vector<std::int64_t> groups;

  static void fields(auto& self, auto& field) {
    field("uid", self.uid);
    field("gid", self.gid);
    field("groups", self.groups);
  }
};

/// The sandbox of `sandbox: strict`. Paths are absolute and hold no links.
struct SandboxRules {
  std::vector<std::string> writable;
  std::vector<std::string> hidden;    ///< All else may be read.
  std::vector<std::string> readable;  ///< Exceptions within `hidden`.
  bool network = true;
  bool has_gpus = false;
  std::int64_t tasks = 0;                 ///< The most processes and threads.
  std::optional<std::string> bubblewrap;  ///< Its path. If absent, Landlock is used.
  std::optional<std::string> cgroup;  ///< The folder of a control group that is the tree's alone.

  static void fields(auto& self, auto& field) {
    field("writable", self.writable);
    field("hidden", self.hidden);
    field("readable", self.readable);
    field("network", self.network);
    field("has_gpus", self.has_gpus);
    field("tasks", self.tasks);
    field("bubblewrap", self.bubblewrap);
    field("cgroup", self.cgroup);
  }
};

/// A LaunchRequest comes with this many descriptors: stdout, stderr and the report socket.
inline constexpr std::size_t kLaunchDescriptors = 3;

/// Starts a process tree.
struct LaunchRequest {
  static constexpr std::string_view kType = "launch";
  ProcessCommand command;
  /// `NAME=value` entries, each ended by NUL. They are many and seldom differ, so they are one
  /// block, which a running fork server never needs.
  std::string environment;
  /// The fork server that runs `command`, if any. It is kept for the next launch.
  std::optional<ProcessCommand> fork_server;
  std::vector<std::int64_t> cores;  ///< Empty: all of the agent's.
  std::int64_t memory = 0;          ///< With a limit, memory is measured more often and exactly.
  std::string stack_file;           ///< Where Python processes write their stacks.
  std::optional<User> user;
  std::optional<SandboxRules> sandbox;

  static void fields(auto& self, auto& field) {
    field("command", self.command);
    field("environment", self.environment);
    field("fork_server", self.fork_server);
    field("cores", self.cores);
    field("memory", self.memory);
    field("stack_file", self.stack_file);
    field("user", self.user);
    field("sandbox", self.sandbox);
  }
};

/// SIGTERM to the whole tree, and SIGKILL after `grace`. A second one may shorten the grace.
struct EndRequest {
  static constexpr std::string_view kType = "end";
  Seconds grace{};
  bool explain = false;  ///< First collect the stacks, for `Exited`.

  static void fields(auto& self, auto& field) {
    field("grace", self.grace);
    field("explain", self.explain);
  }
};

/// Asks for `Stacks`.
struct InspectRequest {
  static constexpr std::string_view kType = "inspect";
  std::string request;

  static void fields(auto& self, auto& field) { field("request", self.request); }
};

using Request = std::variant<LaunchRequest, EndRequest, InspectRequest>;

/// What the whole tree uses. It is sent a few times a second.
struct Usage {
  static constexpr std::string_view kType = "usage";
  Seconds cpu{};
  std::int64_t transferred = 0;  ///< Bytes read and written.
  std::int64_t memory = 0;
  std::int64_t tasks = 0;  ///< Processes and threads.

  static void fields(auto& self, auto& field) {
    field("cpu", self.cpu);
    field("transferred", self.transferred);
    field("memory", self.memory);
    field("tasks", self.tasks);
  }
};

struct Stacks {
  static constexpr std::string_view kType = "stacks";
  std::string request;
  std::string text;

  static void fields(auto& self, auto& field) {
    field("request", self.request);
    field("text", self.text);
  }
};

/// The fork server found its imports unsafe to fork, so the command runs by itself.
struct ForkRefused {
  static constexpr std::string_view kType = "fork_refused";
  std::string reason;

  static void fields(auto& self, auto& field) { field("reason", self.reason); }
};

/// The whole tree is gone.
struct Exited {
  static constexpr std::string_view kType = "exited";
  std::int64_t status = 0;              ///< Of the first process, as waitpid gives it.
  std::optional<Failure> launch_error;  ///< It never ran.
  std::string stacks;
  Seconds cpu{};
  std::int64_t peak_memory = 0;
  Seconds warm_up{};  ///< How long it waited for a fork server's imports, which all trials share.

  static void fields(auto& self, auto& field) {
    field("status", self.status);
    field("launch_error", self.launch_error);
    field("stacks", self.stacks);
    field("cpu", self.cpu);
    field("peak_memory", self.peak_memory);
    field("warm_up", self.warm_up);
  }
};

using Event = std::variant<Usage, Stacks, ForkRefused, Exited>;

}  // namespace tunemq::supervisor
