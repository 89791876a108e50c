/// The interface that every subcommand in cli/commands/ implements. Only main.cpp includes the
/// argument parser, CLI11, since it is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitExperimentFailed = 1;
inline constexpr int kExitBadUsage = 2;
inline constexpr int kExitUnreachable = 3;
/// Plus the number of the signal that interrupted the command.
inline constexpr int kExitSignalBase = 128;

/// Binds a subcommand's arguments to variables. `names` is `--dir`, `-p,--param`, or for a
/// positional argument `NAME`. `kind` stands for the value in the help: `--dir DIR`.
class Arguments {
 public:
  virtual ~Arguments() = default;

  virtual void summary(const std::string& text) = 0;
  /// Lines for the end of the help.
  virtual void examples(const std::vector<std::string>& lines) = 0;
  virtual void flag(const std::string& names, bool& target, const std::string& help) = 0;
  /// The argument is required if `target` is empty. Otherwise its present value is the default.
  virtual void option(const std::string& names, const std::string& kind, std::string& target,
                      const std::string& help) = 0;
  virtual void option(const std::string& names, const std::string& kind,
                      std::optional<std::string>& target, const std::string& help) = 0;
  virtual void option(const std::string& names, const std::string& kind,
                      std::optional<std::int64_t>& target, const std::string& help) = 0;
  /// A flag that may be repeated, or all remaining positional arguments.
  virtual void option(const std::string& names, const std::string& kind,
                      std::vector<std::string>& target, const std::string& help) = 0;
  /// The words after `--`, untouched.
  virtual void trailing(std::vector<std::string>& target) = 0;
};

class Command {
 public:
  virtual ~Command() = default;

  /// Declares the help text and the arguments, which are parsed before `run` is called.
  virtual void describe(Arguments& arguments) = 0;
  /// Returns the exit status. For a failure, or an exception of the client library, main.cpp prints
  /// the message and chooses the status by its code.
  virtual Result<int> run() = 0;
};

struct CommandEntry {
  std::string name;
  std::unique_ptr<Command> (*make)();
};
[[nodiscard]] std::vector<CommandEntry>& command_table();

/// Adds a subcommand to the program. Each command's file holds one:
///
///     const Registration<PauseCommand> kPauseCommand{"pause"};
template <class T>
struct Registration {
  explicit Registration(const char* name) {
    command_table().push_back(
        {name, []() -> std::unique_ptr<Command> { return std::make_unique<T>(); }});
  }
};

}  // namespace tunemq::cli
