#include "cli/arguments/spec_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "client/spec_file.hpp"
#include "io/files/files.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/import/inline_values.hpp"
#include "schemas/import/nni.hpp"
#include "schemas/import/points.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/config_file.hpp"
#include "schemas/spec/grammar/set_key.hpp"
#include "schemas/spec/spec_text.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

using grammar::SpecDraft;

std::optional<std::string> look_up_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::ptrdiff_t input_file_count(const SpecArguments& flags) {
  const std::array given{flags.file.has_value(), flags.space_file.has_value(),
                         flags.points_file.has_value()};
  return std::ranges::count(given, true);
}

/// When there are several input files, `--encoding` skips those that are valid UTF-8. A spec is
/// often UTF-8 while its points come from a spreadsheet in another encoding.
formats::InputFile input_file(const SpecArguments& flags, const std::string& path,
                              std::string_view bytes) {
  const bool is_exempt = input_file_count(flags) > 1 && utf8::is_valid(bytes) &&
                         bytes.find('\0') == std::string_view::npos;
  return {bytes, path, is_exempt ? "" : flags.encoding.value_or("")};
}

Result<SpecDraft> read_draft(const SpecArguments& flags) {
  if (!flags.file) return SpecDraft{Map{}};
  const auto bytes = read_spec_bytes(*flags.file);
  if (!bytes) return bytes.failure();
  return formats::read_spec_draft(input_file(flags, *flags.file, *bytes), look_up_variable);
}

/// Checks the parameters against the file that `config` names, so that a misspelt name is found
/// before any trial runs.
Result<> check_config_file(const Spec& spec, std::vector<std::string>& warnings) {
  if (!spec.config) return {};
  const std::string path = std::filesystem::path(spec.workdir) / spec.config->path;
  const bool may_be_only_on_agents = !spec.ship || spec.setup || spec.config->path.starts_with('/');
  if (may_be_only_on_agents && !io::exists(path)) return {};
  const auto bytes = read_spec_bytes(path);
  if (!bytes) return invalid("config: " + bytes.failure().message);
  const auto warning = check_config(spec, *bytes);
  if (!warning) return warning.failure();
  if (*warning) warnings.push_back(**warning);
  return {};
}

/// Applies flags to a spec before it is validated, so that they can complete or correct the file.
/// It keeps the first failure, so that callers need not check each step.
class FlagOverrides {
 public:
  FlagOverrides(const SpecArguments& flags, SpecDraft& draft) : flags_(flags), draft_(draft) {}

  void set(const std::string& path, Value value, const std::string& flag) {
    const auto done = grammar::override_key(draft_, path, std::move(value), flag);
    if (!done) refuse(flag, done.failure());
  }

  /// `add` is add_points or add_nni_space.
  void add_file(const std::optional<std::string>& path, decltype(read_spec_bytes)* read,
                decltype(formats::add_points)* add) {
    if (!path || !outcome_) return;
    const auto bytes = read(*path);
    outcome_ = bytes ? add(input_file(flags_, *path, *bytes), draft_) : bytes.failure();
  }

  void set_text(const std::string& path, const std::optional<std::string>& text,
                const std::string& flag) {
    if (!text) return;
    auto value = parse_value_text(*text);
    value ? set(path, *std::move(value), flag) : refuse(flag, value.failure());
  }

  void set_number(const std::string& key, std::optional<std::int64_t> number) {
    if (number) set(key, *number, "--" + key);
  }

  void set_parameter(const std::string& word) {
    const auto assignment = formats::split_assignment(word);
    if (!assignment) {
      refuse("-p", assignment.failure());
      return;
    }
    const auto& [name, text] = *assignment;
    auto value = formats::read_inline_parameter(text);
    value ? set("params." + name, *std::move(value), "-p") : refuse("-p " + name, value.failure());
    grammar::add_spellings(draft_, name, {formats::inline_spellings(text)});
  }

  void set_changes(const std::vector<std::string>& assignments) {
    const auto changes = parse_changes(assignments);
    if (!changes) {
      refuse("--set", changes.failure());
      return;
    }
    for (const auto& [path, value] : *changes) set(path, value, "--set");
  }

  Result<> outcome() const { return outcome_; }

 private:
  void refuse(const std::string& flag, const Failure& failure) {
    if (outcome_)
      outcome_ = invalid(fmt::format("{}: {}", grammar::displayable(flag), failure.message));
  }

  const SpecArguments& flags_;
  SpecDraft& draft_;
  Result<> outcome_;
};

Value list_or_null(const std::vector<std::string>& words) {
  return words.empty() ? Value() : List(words.begin(), words.end());
}

Result<> apply_flags(const SpecArguments& flags, SpecDraft& draft) {
  FlagOverrides overrides(flags, draft);
  if (!flags.command.empty()) {
    overrides.set("command", list_or_null(flags.command), "after --");
    overrides.set("script", {}, "");
  }
  if (!flags.minimize.empty() || !flags.maximize.empty()) {
    overrides.set("minimize", list_or_null(flags.minimize), "--minimize");
    overrides.set("maximize", list_or_null(flags.maximize), "--maximize");
  }
  overrides.add_file(flags.space_file, read_spec_bytes, formats::add_nni_space);
  for (const std::string& word : flags.params) overrides.set_parameter(word);
  overrides.add_file(flags.points_file, read_points_bytes, formats::add_points);
  if (flags.name) overrides.set("name", *flags.name, "--name");
  if (flags.fail_fast) overrides.set("fail_fast", true, "--fail-fast");
  overrides.set_text("trials", flags.trials, "--trials");
  overrides.set_text("search", flags.search, "--search");
  overrides.set_text("early_stopping", flags.early_stopping, "--early-stopping");
  overrides.set_text("watchdog.timeout", flags.timeout, "--timeout");
  if (flags.cost) overrides.set("cost", *flags.cost, "--cost");
  if (!flags.after.empty()) overrides.set("after", list_or_null(flags.after), "--after");
  overrides.set_number("seed", flags.seed);
  overrides.set_number("concurrency", flags.concurrency);
  overrides.set_number("repeats", flags.repeats);
  overrides.set_number("confirm", flags.confirm);
  overrides.set_number("retries", flags.retries);
  overrides.set_changes(flags.changes);
  return overrides.outcome();
}

Result<LoadedSpec> load_with_flags(const SpecArguments& flags) {
  const std::string file = flags.file.value_or("");
  auto draft = read_draft(flags);
  if (!draft) return draft.failure();
  // Items come first, since they decide whether the rows of `--points` become items too.
  auto item_input = flags.items.apply(*draft);
  if (!item_input) return item_input.failure();
  if (auto done = apply_flags(flags, *draft); !done) return done.failure();
  item_input->rows = draft->rows;
  auto spec = formats::validate_draft(*draft, file);
  if (!spec) return spec.failure();
  make_workdir_absolute(*spec, file);
  if (auto done = flags.items.check(*spec); !done) return done.failure();
  if (auto done = check_config_file(*spec, draft->warnings); !done) return done.failure();
  if (const auto warning = warn_of_empty_braces(*spec)) draft->warnings.push_back(*warning);
  if (uses_placeholder(*spec, "params_json") || uses_placeholder(*spec, "params_file")) {
    const auto warning = warn_of_labels(
        *spec, "in the JSON that the trial gets; to make it text, quote it in -p or in a spec");
    if (warning) draft->warnings.push_back(*warning);
  }
  return LoadedSpec{*std::move(spec), std::move(draft->warnings), *std::move(item_input)};
}

}  // namespace

void SpecArguments::describe(Arguments& arguments) {
  arguments.option("SPEC", "FILE", file,
                   "A spec in YAML or JSON, or a W&B sweep; flags override it");
  arguments.option("-p,--param", "NAME=VALUES", params,
                   "A parameter: 'lr=loguniform(1e-5,0.1)', 'n=int(1,4)', opt=adam,sgd, epochs=27");
  arguments.option("--space", "FILE", space_file, "Parameters from an NNI search_space.json");
  arguments.option("--points", "FILE", points_file, "Parameter sets to run, in CSV or JSON Lines");
  items.describe(arguments);
  arguments.option("--encoding", "NAME", encoding,
                   "The encoding of a spec or of points that are not Unicode, such as cp1250");
  arguments.option("--minimize", "METRIC", minimize, "A metric to make small");
  arguments.option("--maximize", "METRIC", maximize, "A metric to make large");
  arguments.option("--trials", "N", trials, "How many parameter sets to try, or unlimited");
  arguments.option("--name", "NAME", name, "The experiment's name");
  arguments.option("--search", "METHOD", search,
                   "auto, random, grid, sobol, lhs, tpe, gp, cmaes or nsga2");
  arguments.option("--early-stopping", "METHOD", early_stopping, "auto, asha, median or hyperband");
  arguments.option("--cost", "METRIC", cost, "What to spend little of: seconds, a metric, or none");
  arguments.option("--seed", "N", seed, "Makes the search repeatable");
  arguments.option("--concurrency", "N", concurrency, "The most trials at once");
  arguments.option("--repeats", "N", repeats, "Runs of each parameter set");
  arguments.option("--confirm", "N", confirm,
                   "Runs of the leaders on fresh seeds, after the search");
  arguments.option("--retries", "N", retries, "Extra attempts after a trial's own error");
  arguments.option("--timeout", "DURATION", timeout, "Wall time of one attempt, such as 10m");
  arguments.option("--after", "NAME", after, "An experiment that must complete first; repeatable");
  arguments.flag("--fail-fast", fail_fast, "End the experiment at the first failed trial");
  arguments.option("--set", "KEY=VALUE", changes, "Any key of the spec, such as stop.time=2h");
  arguments.trailing(command);
}

Result<LoadedSpec> SpecArguments::load() const {
  if (!file && command.empty() && changes.empty()) {
    return invalid("give a spec file, or a command after --, as in: -p n=1,2 -- ./train {args}");
  }
  if (encoding && input_file_count(*this) == 0) {
    return invalid("--encoding has no effect without a spec file, --points or --space");
  }
  auto loaded = load_with_flags(*this);
  const auto colons = warn_of_colons(loaded ? loaded->spec.command : command);
  if (!colons) return loaded;
  if (!loaded) return invalid(loaded.failure().message + "\n" + *colons);
  loaded->warnings.push_back(*colons);
  return loaded;
}

Result<std::shared_ptr<const PreparedItems>> LoadedSpec::read_items() {
  auto items = prepare_items(spec, item_input);
  if (items && *items) {
    warnings.insert(warnings.end(), (*items)->warnings.begin(), (*items)->warnings.end());
  }
  return items;
}

}  // namespace tunemq::cli
