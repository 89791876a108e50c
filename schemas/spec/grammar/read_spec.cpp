#include "schemas/spec/grammar/read_spec.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/grammar/default_name.hpp"
#include "schemas/spec/grammar/item_keys.hpp"
#include "schemas/spec/grammar/keys.hpp"
#include "schemas/spec/grammar/needed_amounts.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/grammar/unsampled_ranges.hpp"
#include "schemas/spec/items.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::grammar {
namespace {

constexpr std::size_t kMaxObjectives = 16;
constexpr std::size_t kLongestPattern = 4096;
/// The longest single argument that Linux passes to a program.
constexpr std::size_t kLongestArgument = (std::size_t{128} << 10U) - 1;

bool is_variable_name(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_character);
}

/// The values of a domain that decide whether all of them are valid amounts.
List extreme_values(const Domain& domain) {
  if (const auto* constant = std::get_if<Constant>(&domain)) return {constant->value};
  if (const auto* choice = std::get_if<Choice>(&domain)) return choice->values;
  if (const auto* range = std::get_if<IntRange>(&domain)) return {range->low, range->high};
  if (const auto* range = std::get_if<RealRange>(&domain)) return {range->low, range->high};
  return {};
}

/// Checks the rules that involve several keys, and fills in the keys that follow from others.
class CrossKeyValidator {
 public:
  CrossKeyValidator(Spec& spec, const SourceMap& source_map)
      : spec_(spec), source_map_(source_map), item_names_(item_names(spec)) {}

  Result<> validate(std::string_view default_name) {
    if (auto done = check_item_keys(spec_, source_map_); !done) return done;
    for (const auto rule :
         {&CrossKeyValidator::check_program, &CrossKeyValidator::check_command,
          &CrossKeyValidator::check_trial_name, &CrossKeyValidator::check_variables,
          &CrossKeyValidator::check_nested_groups, &CrossKeyValidator::check_preload,
          &CrossKeyValidator::check_objectives, &CrossKeyValidator::check_pattern,
          &CrossKeyValidator::check_stopping, &CrossKeyValidator::check_amounts,
          &CrossKeyValidator::check_config_is_used, &CrossKeyValidator::check_spellings,
          &CrossKeyValidator::check_choices, &CrossKeyValidator::check_metrics_file,
          &CrossKeyValidator::check_mutate, &CrossKeyValidator::check_cost}) {
      if (auto done = (this->*rule)(); !done) return done;
    }
    if (auto done = normalize_initial(); !done) return done;
    if (auto done = set_trials_to_population(); !done) return done;
    if (auto done = choose_name(default_name); !done) return done;
    return check_after();
  }

 private:
  [[nodiscard]] Failure fail(std::string_view path, const std::string& cause) const {
    return source_map_.error_at(path, cause);
  }

  /// The names of the parameters, and then those of the items.
  [[nodiscard]] Keywords all_names() const {
    Keywords names = parameter_names(spec_.params);
    names.insert(names.end(), item_names_.begin(), item_names_.end());
    return names;
  }

  Result<> check_program() const {
    if (spec_.script && !spec_.command.empty()) {
      return fail("script", "takes the place of `command`; give one of the two");
    }
    if (spec_.function && (spec_.script || !spec_.command.empty())) {
      return fail("function", "takes the place of `command` and `script`; give one of the three");
    }
    if (spec_.function && spec_.function->name.empty()) return fail("function", "needs a `name`");
    if (spec_.script && trim(*spec_.script).empty()) return fail("script", "is empty");
    for (const auto& [key, text] : {std::pair{"script", &spec_.script}, {"setup", &spec_.setup}}) {
      if (*text && (*text)->size() > kLongestArgument) {
        return fail(key, "is longer than 128KiB; put it in a file and run that");
      }
    }
    if (!spec_.sandbox.network && spec_.sandbox.level != SandboxLevel::strict) {
      return fail("sandbox.network", "only `level: strict` can take the network away");
    }
    return {};
  }

  [[nodiscard]] Failure unknown_placeholder(std::string_view path, const std::string& name) const {
    Keywords known = all_names();
    constexpr auto kBuiltIn = enum_names(Placeholder{});
    known.insert(known.end(), kBuiltIn.begin(), kBuiltIn.end());
    const std::string advice = name.find(':') == std::string::npos
                                   ? suggest(name, known)
                                   : "the parts of a path are name, stem and dir";
    return fail(
        path,
        fmt::format("unknown placeholder {{{0}}} (the literal text is written {{{{{0}}}}}); {1}",
                    name, advice));
  }

  Result<> check_command() const {
    if (spec_.command.empty()) return {};
    const std::string& program = spec_.command.front();
    const std::size_t equals = program.find('=');
    if (equals != std::string::npos && is_variable_name(program.substr(0, equals))) {
      return fail("command", show(program) + " needs a shell; set the variable under `env`");
    }
    std::size_t bytes = 0;
    for (const std::string& word : spec_.command) {
      bytes += word.size();
      if (bytes > kLongestArgument) return fail("command", "is longer than 128KiB");
      const auto parts = split_placeholders(word, spec_);
      for (const WordPart& part : parts) {
        if (part.kind == WordPart::Kind::unknown) return unknown_placeholder("command", part.text);
        if (part.is_several_words() && (!as_argument_list(parts) || &word == &program)) {
          return fail("command", fmt::format("{{{}}} stands for several arguments, so it must be a "
                                             "word of its own after the program",
                                             part.text));
        }
        if (part.built_in() == Placeholder::budget && !spec_.early_stopping) {
          return fail("command", "{budget} needs `early_stopping`, which sets the budgets");
        }
      }
    }
    return {};
  }

  Result<> check_metrics_file() const {
    if (!spec_.metrics_file) return {};
    if (recorded_metrics(spec_).empty()) {
      return fail("metrics_file", "nothing would be read; add minimize, maximize or metrics");
    }
    for (const WordPart& part : split_placeholders(*spec_.metrics_file, spec_)) {
      if (part.kind != WordPart::Kind::unknown && !part.is_several_words()) continue;
      return fail("metrics_file", fmt::format("{{{}}} cannot be part of a path", part.text));
    }
    if (shares_metrics_file(spec_) && spec_.concurrency > 1) {
      return fail("metrics_file",
                  "trials that run at once would read each other's scores from this file; put "
                  "{trial_dir} or {trial} in its path, or set isolate_cwd: true");
    }
    return {};
  }

  Result<> check_config_is_used() const {
    const bool placed = uses_placeholder(spec_, "config");
    if (placed && !spec_.config) return fail("command", "{config} needs the key `config`");
    const auto names_variable = [](const std::string& word) {
      return word.find("TUNEMQ_CONFIG") != std::string::npos;
    };
    if (spec_.config && !spec_.command.empty() && !placed &&
        std::ranges::none_of(spec_.command, names_variable)) {
      return fail("config", "the command would never read the trial's copy; put {config} in it");
    }
    return {};
  }

  Result<> check_trial_name() const {
    if (!spec_.trial_name) return {};
    if (const auto problem = name_problem(*spec_.trial_name)) return fail("trial_name", *problem);
    for (const WordPart& part : split_placeholders(*spec_.trial_name, spec_)) {
      if (part.kind == WordPart::Kind::unknown) return unknown_placeholder("trial_name", part.text);
      const Placeholder used = part.built_in().value_or(Placeholder::trial);
      if (used != Placeholder::trial && used != Placeholder::seed) {
        return fail("trial_name",
                    fmt::format("takes parameters, {{trial}} and {{seed}}, not {{{}}}", part.text));
      }
    }
    return {};
  }

  Result<> check_variables() const {
    for (const auto& [name, value] : spec_.env) {
      if (name.find('=') != std::string::npos) {
        return fail("env." + name, "a variable's name cannot hold '='");
      }
    }
    // A script gets its parameters through these variables, so no two may have the same one.
    if (!spec_.script) return {};
    std::map<std::string, std::string> owners;
    for (const std::string_view name : all_names()) {
      const auto [owner, is_new] = owners.emplace(parameter_variable(name), name);
      if (!is_new) {
        return fail(
            child_path("params", name),
            fmt::format("shares ${} with {}; rename one of them", owner->first, owner->second));
      }
    }
    return {};
  }

  Result<> check_nested_groups() const {
    const Keywords names = all_names();
    const std::set<std::string_view> sorted(names.begin(), names.end());
    for (const std::string& group : spec_.arguments.nested) {
      const auto member = sorted.lower_bound(group + ".");
      if (sorted.contains(group) || member == sorted.end() || !member->starts_with(group + ".")) {
        return fail("arguments.nested", show(group) + " is not a group of parameters");
      }
    }
    return {};
  }

  Result<> check_preload() const {
    if (spec_.preload.empty()) return {};
    const auto& words = spec_.command;
    const auto is_script = [](const std::string& word) {
      return word.ends_with(".py") || word == "-m";
    };
    if (spec_.function) {
      if (spec_.process == ProcessMode::fresh) {
        return fail("preload", "has no effect with `process: fresh`");
      }
    } else if (words.empty() || !is_python(words.front()) ||
               std::ranges::none_of(words, is_script)) {
      return fail("preload", "needs a command such as `python3 train.py`");
    }
    const auto allowed = [](char next) { return is_word_character(next) || next == '.'; };
    for (const std::string& module : spec_.preload) {
      if (!std::ranges::all_of(module, allowed)) {
        return fail("preload", show(module) + " is not the name of a module; several are a list");
      }
    }
    return {};
  }

  Result<> check_objectives() const {
    std::set<std::string> seen;
    for (const auto& [metric, maximize] : spec_.objectives) {
      const char* key = maximize ? "maximize" : "minimize";
      if (!seen.insert(metric).second) return fail(key, show(metric) + " is an objective already");
      if (seen.size() > kMaxObjectives) {
        return fail(key, fmt::format("there may be {} objectives at most", kMaxObjectives));
      }
    }
    for (const auto& [path, given] :
         {std::pair{"stop.target", spec_.stop.target.has_value()},
          {"stop.plateau", spec_.stop.plateau.has_value()},
          {"checkpoints.keep_best", spec_.checkpoints.keep_best.value_or(0) > 0}}) {
      if (given && spec_.is_batch()) {
        return fail(path, "needs an objective; add `minimize` or `maximize`");
      }
    }
    for (const auto& [metric, bound] : spec_.constraints) {
      const std::string path = "constraints." + metric;
      if (!bound.min && !bound.max) return fail(path, "needs a `min` or a `max`");
      if (bound.min && bound.max && *bound.min > *bound.max) return fail(path, "min is above max");
    }
    return {};
  }

  Result<> check_pattern() const {
    if (!spec_.pattern) return {};
    if (spec_.pattern->size() > kLongestPattern) {
      return fail("pattern", "is longer than " + counted(kLongestPattern, "byte"));
    }
    const RE2 pattern(*spec_.pattern, RE2::Quiet);
    const std::string example = R"(; a named group is written (?P<loss>\S+))";
    if (!pattern.ok()) {
      const bool near_miss = pattern.error_arg().starts_with("(?<");
      return fail("pattern", fmt::format("RE2 cannot read it: {}{}", pattern.error(),
                                         near_miss ? example : ""));
    }
    if (pattern.NamedCapturingGroups().empty()) return fail("pattern", "names no metric" + example);
    return {};
  }

  Result<> check_stopping() const {
    if (!spec_.early_stopping) return {};
    const EarlyStopping& stopping = *spec_.early_stopping;
    if (stopping.min_step && stopping.max_step && *stopping.min_step > *stopping.max_step) {
      return fail("early_stopping.max_step",
                  "is below min_step, which is " + format_number(stopping.min_step->value));
    }
    if (std::ranges::adjacent_find(stopping.steps, std::greater_equal()) != stopping.steps.end()) {
      return fail("early_stopping.steps", "each step must be above the one before it");
    }
    if (!stopping.steps.empty() && stopping.max_step &&
        stopping.steps.back() >= *stopping.max_step) {
      return fail("early_stopping.steps", "no trial is compared at max_step or past it");
    }
    if (stopping.reduction < 1.1) {
      return fail("early_stopping.reduction", "would make countless rungs; use 1.1 or more");
    }
    if (stopping.method == StoppingMethod::pbt && !stopping.max_step) {
      return fail("early_stopping", "pbt needs a `max_step`, the step at which training ends");
    }
    return {};
  }

  Result<> check_mutate() const {
    if (!spec_.early_stopping) return {};
    const Keywords names = parameter_names(spec_.params);
    for (const std::string& name : spec_.early_stopping->mutate) {
      if (std::ranges::count(names, name) > 0) continue;
      return fail("early_stopping.mutate",
                  fmt::format("unknown parameter {}; {}", show(name), suggest(name, names)));
    }
    return {};
  }

  Result<> check_cost() const {
    if (!spec_.cost || *spec_.cost == "none") return {};
    if (*spec_.cost == "true" || *spec_.cost == "false" || parse_decimal(*spec_.cost)) {
      return fail("cost",
                  "expected seconds, none or the name of a metric; a budget is `stop.time`");
    }
    return {};
  }

  Result<> check_after() const {
    std::set<std::string_view> seen;
    for (const std::string& name : spec_.after) {
      if (const auto problem = experiment_name_problem(name)) return fail("after", *problem);
      if (name == spec_.name) return fail("after", show(name) + " would wait for itself");
      if (!seen.insert(name).second) return fail("after", show(name) + " is listed twice");
    }
    return {};
  }

  Result<> check_amounts() const {
    std::set<std::pair<std::string, Measure>> checked;
    for (const auto& [path, quantity, measure] : needed_amounts(spec_)) {
      const std::string& name = quantity->parameter;
      if (name.empty() || !checked.emplace(name, measure).second) continue;
      if (std::ranges::count(item_names_, name) > 0) continue;  // Checked as the items are read.
      const auto parameter = std::ranges::find(spec_.params, name, &Parameter::name);
      if (parameter == spec_.params.end()) {
        return fail(path,
                    fmt::format("unknown parameter {{{}}}; {}", name, suggest(name, all_names())));
      }
      const List values = extreme_values(parameter->domain);
      const bool floats = std::holds_alternative<RealRange>(parameter->domain);
      if (values.empty() || (floats && measure == Measure::workers)) {
        return fail(path,
                    fmt::format("the parameter {} can take values that are no such amount", name));
      }
      const SourceMap nowhere;
      for (const Value& value : values) {
        const auto amount = read_amount(Field(value, nowhere, "the parameter " + name), measure);
        if (!amount) return fail(path, amount.failure().message);
      }
    }
    return {};
  }

  Result<> check_spellings() const {
    const Keywords names = parameter_names(spec_.params);
    for (const auto& [name, spellings] : spec_.spellings) {
      if (std::ranges::count(names, name) == 0) {
        return fail("spellings." + name, "unknown parameter; " + suggest(name, names));
      }
    }
    return {};
  }

  Result<> check_choices() const {
    for (const Parameter& parameter : spec_.params) {
      if (!std::holds_alternative<Choice>(parameter.domain)) continue;
      if (const auto problem = find_unsampled_range(spec_, parameter)) {
        return fail("params." + parameter.name, *problem);
      }
    }
    return {};
  }

  /// Gives each set in `initial` the order and the types of the space.
  Result<> normalize_initial() {
    const ParamsChecker checker(spec_.params);
    // A search that declares no parameter asks for them as it runs, so any name may be one.
    const bool takes_any_name = spec_.params.empty() && !spec_.is_batch();
    for (std::size_t index = 0; index < spec_.initial.size(); ++index) {
      const Value set = spec_.initial[index];
      const Field field(set, source_map_, item_path("initial", index));
      auto done =
          assign_result(takes_any_name ? checker.check_added(field) : checker.check(field, true),
                        spec_.initial[index]);
      if (!done) return done;
    }
    return {};
  }

  Result<> set_trials_to_population() {
    if (!spec_.early_stopping || spec_.early_stopping->method != StoppingMethod::pbt) return {};
    const std::int64_t population = spec_.early_stopping->population;
    if (spec_.trials.unlimited || spec_.trials.count.value_or(population) != population) {
      return fail("trials", fmt::format("pbt runs one trial for each of its population of {}; "
                                        "leave `trials` out and set early_stopping.population",
                                        population));
    }
    spec_.trials.count = population;
    return {};
  }

  Result<> choose_name(std::string_view default_name) {
    if (!spec_.name.empty()) {
      const auto problem = experiment_name_problem(spec_.name);
      return problem ? fail("name", *problem) : Result<>();
    }
    auto name = default_experiment_name(spec_, default_name);
    if (!name)
      return fail("name", "is needed, since there is no file, program or function to take it from");
    spec_.name = *std::move(name);
    return {};
  }

  Spec& spec_;
  const SourceMap& source_map_;
  std::vector<std::string> item_names_;
};

}  // namespace

Result<Spec> read_spec(const Field& document, std::string_view default_name) {
  Spec spec;
  if (auto done = check_contents(document); !done) return done.failure();
  if (auto done = spec_rule().read(document, spec); !done) return done.failure();
  if (auto done = CrossKeyValidator(spec, document.source_map()).validate(default_name); !done) {
    return done.failure();
  }
  // The resolved form is the one that is stored, and it can be larger than what was written.
  const Value resolved = spec_rule().write(spec);
  if (auto done = check_contents({resolved, document.source_map()}); !done) return done.failure();
  if (spec.command.size() > limits::kListItems) {
    return document.source_map().error_at("command",
                                          "has over " + counted(limits::kListItems, "word"));
  }
  return spec;
}

}  // namespace tunemq::grammar
