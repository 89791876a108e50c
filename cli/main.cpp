/// The program's entry point. It parses the command line with CLI11, runs the subcommand that was
/// chosen, and turns its failure into a message and an exit status.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "cli/command.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/version.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

/// One subcommand, bound to CLI11.
class BoundCommand final : public Arguments {
 public:
  BoundCommand(CLI::App& program, const CommandEntry& entry)
      : app_(program.add_subcommand(entry.name)), command_(entry.make()) {
    command_->describe(*this);
  }

  [[nodiscard]] bool chosen() const { return app_->parsed(); }

  Result<int> run(std::vector<std::string> trailing) {
    if (trailing_ != nullptr) {
      *trailing_ = std::move(trailing);
    } else if (!trailing.empty()) {
      return invalid(fmt::format("'{}' takes nothing after --", app_->get_name()));
    }
    try {
      return command_->run();
    } catch (const Error& error) {
      return error.failure();
    } catch (const ReaderGone&) {
      return kExitSignalBase + SIGPIPE;
    }
  }

  void summary(const std::string& text) override { app_->description(text); }
  void examples(const std::vector<std::string>& lines) override {
    app_->footer("Examples:\n  " + join(lines, "\n  "));
  }
  void flag(const std::string& names, bool& target, const std::string& help) override {
    app_->add_flag(names, target, help);
  }
  void option(const std::string& names, const std::string& kind, std::string& target,
              const std::string& help) override {
    add(names, kind, target, help)->required(target.empty())->default_str(target);
  }
  void option(const std::string& names, const std::string& kind, std::optional<std::string>& target,
              const std::string& help) override {
    add(names, kind, help, [&target](const CLI::results_t& words) {
      target = words.front();
      return true;
    });
  }
  void option(const std::string& names, const std::string& kind,
              std::optional<std::int64_t>& target, const std::string& help) override {
    add(names, kind, help, [&target](const CLI::results_t& words) {
      target = parse_integer(words.front());
      return target.has_value();
    });
  }
  void option(const std::string& names, const std::string& kind, std::vector<std::string>& target,
              const std::string& help) override {
    CLI::Option* added = add(names, kind, help, [&target](const CLI::results_t& words) {
      target = words;
      return true;
    });
    added->take_all();
    if (!names.starts_with('-')) added->expected(0, -1)->allow_extra_args();
  }
  void trailing(std::vector<std::string>& target) override { trailing_ = &target; }

 private:
  CLI::Option* add(const std::string& names, const std::string& kind, std::string& target,
                   const std::string& help) {
    return app_->add_option(names, target, help)->type_name(kind);
  }
  CLI::Option* add(const std::string& names, const std::string& kind, const std::string& help,
                   CLI::callback_t store) {
    return app_->add_option(names, std::move(store), help)->type_name(kind);
  }

  CLI::App* app_;
  std::unique_ptr<Command> command_;
  std::vector<std::string>* trailing_ = nullptr;
};

/// Prints the failure, and returns the exit status for it.
int print_failure(const Failure& failure) {
  say("tunemq: " + failure.message);
  const bool usage = failure.code == FailureCode::invalid ||
                     failure.code == FailureCode::not_found ||
                     failure.code == FailureCode::conflict;
  return usage ? kExitBadUsage : kExitUnreachable;
}

/// Suggests the nearest command for a mistyped one. CLI11 would only call the word unexpected.
Result<> check_command(const std::string& word) {
  grammar::Keywords names;
  for (const CommandEntry& entry : command_table()) names.emplace_back(entry.name);
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return {};
  const bool is_spec = word.ends_with(".yaml") || word.ends_with(".yml") || word.ends_with(".json");
  return invalid(fmt::format(
      "there is no command '{}'; {}", word,
      is_spec ? "to run that spec: tunemq run " + word : grammar::suggest(word, names)));
}

int run_program(std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> trailing{dashes == words.end() ? dashes : dashes + 1, words.end()};
  words.erase(dashes, words.end());
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::ranges::reverse(words);  // CLI11 takes them from the back.

  CLI::App program{"Hyperparameter search and batch jobs for any program.", "tunemq"};
  program.set_version_flag("--version", "tunemq " + std::string(version()));
  program.require_subcommand(0, 1);
  program.footer(
      "Examples:\n  tunemq run digits.yaml\n  tunemq results --format csv\n  tunemq run --help");
  std::ranges::sort(command_table(), {}, &CommandEntry::name);
  std::vector<std::unique_ptr<BoundCommand>> bindings;
  for (const CommandEntry& entry : command_table()) {
    bindings.push_back(std::make_unique<BoundCommand>(program, entry));
  }

  if (const auto known = words.empty() ? Result<>() : check_command(words.back()); !known) {
    return print_failure(known.failure());
  }
  try {
    program.parse(words);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? kExitSuccess : kExitBadUsage;
  }
  const auto chosen = std::ranges::find_if(bindings, &BoundCommand::chosen);
  if (chosen == bindings.end()) {
    std::cerr << program.help();
    return kExitBadUsage;
  }
  const Result<int> status = (*chosen)->run(std::move(trailing));
  return status ? *status : print_failure(status.failure());
}

}  // namespace

std::vector<CommandEntry>& command_table() {
  static std::vector<CommandEntry> table;
  return table;
}

}  // namespace tunemq::cli

int main(int argc, char** argv) {
  // A closed socket or pipe is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  return tunemq::cli::run_program({argv + 1, argv + argc});
}
