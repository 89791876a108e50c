#include "schemas/import/wandb.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/grammar/scalars.hpp"

namespace tunemq::formats {
namespace {

using grammar::Field;
using grammar::SpecDraft;
using Words = std::vector<std::string>;

/// W&B replaces a macro only where it is a whole word.
constexpr auto kMacros = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"${env}", "/usr/bin/env"},
    {"${interpreter}", "python3"},
    {"${args}", "{args}"},
    {"${args_no_hyphens}", "{overrides}"},
    {"${args_append_hydra}", "+{overrides}"},
    {"${args_override_hydra}", "++{overrides}"},
    {"${args_no_boolean_flags}", "{args_no_boolean_flags}"},
    {"${args_no_equals}", "{args_no_equals}"},
    {"${args_json}", "{params_json}"},
    {"${args_json_file}", "{params_file}"},
});

bool has_keyword(const Map& keys, const grammar::Keywords& wanted) {
  return std::ranges::any_of(keys, [&](const Map::Entry& entry) {
    return std::ranges::count(wanted, grammar::lowercase(entry.first)) > 0;
  });
}

constexpr std::string_view kVariableMacro = "${envvar:";

bool is_unknown_macro(std::string_view word) {
  return word.starts_with("${") && word.ends_with('}') && word != "${program}" &&
         !word.starts_with(kVariableMacro) &&
         std::ranges::count(kMacros, word, &decltype(kMacros)::value_type::first) == 0;
}

/// The iterations at which W&B compares runs: `max_iter` divided by `eta` up to `count` times, each
/// rounded down, for as long as that leaves 1 or more.
List bands_below(double max_iter, double eta, double count) {
  constexpr double kMaxBands = 256;
  List bands;
  double band = max_iter / eta;
  for (int index = 1; index <= std::min(count, kMaxBands) && band >= 1; ++index, band /= eta) {
    const Value whole = std::floor(band);
    if (bands.empty() || bands.front() != whole) bands.insert(bands.begin(), whole);
  }
  return bands;
}

/// Whether the bands are the rungs that ASHA derives from a `min_step`, which is the shorter form.
bool are_geometric(const List& bands, double max_iter, double eta) {
  double rung = *bands.front().number();
  for (const Value& band : bands) {
    if (band.number() != rung) return false;
    rung *= eta;
  }
  return rung >= max_iter;
}

class SweepConverter {
 public:
  SweepConverter(const SpecDraft& sweep, const VariableLookup& variables)
      : root_(sweep.root, sweep.source_map), variables_(variables), warnings_(sweep.warnings) {
    source_map_.locations[""] = sweep.source_map.location_of("");
  }

  Result<SpecDraft> convert() && {
    if (auto done = grammar::check_contents(root_); !done) return done.failure();
    auto keys = known_entries(root_, {"name", "program", "command", "method", "metric", "metrics",
                                      "run_cap", "parameters", "early_terminate"});
    if (!keys) return keys.failure();
    keys_ = *std::move(keys);
    for (const auto part : {&SweepConverter::convert_name, &SweepConverter::convert_metrics,
                            &SweepConverter::convert_method, &SweepConverter::convert_space,
                            &SweepConverter::convert_command, &SweepConverter::convert_stopping}) {
      if (auto done = (this->*part)(); !done) return done.failure();
    }
    set("capture", "auto_wandb", root_);
    return SpecDraft{std::move(spec_), std::move(source_map_), std::move(warnings_),
                     std::move(warnings_unless_set_)};
  }

 private:
  void warn(const Field& field, const std::string& cause) {
    warnings_.push_back(field.fail(cause).message);
  }

  void set(const std::string& key, Value value, const Field& source) {
    spec_.set(key, std::move(value));
    source_map_.locations[key] = source.source_map().location_of(source.path());
  }

  /// Unknown keys get a warning and not an error, because W&B accepts them and real sweeps have
  /// them.
  Result<Field::Entries> known_entries(const Field& field, const grammar::Keywords& known) {
    const auto entries = field.entries();
    if (!entries) return entries.failure();
    Field::Entries kept;
    for (const auto& [typed, entry] : *entries) {
      const std::string key = grammar::lowercase(typed);
      if (std::ranges::count(known, key) == 0) {
        warn(entry, "has no counterpart in tunemq, and is ignored");
      } else if (grammar::find(kept, key) != nullptr) {
        return entry.fail("the key is given twice");
      } else if (!entry.value().is_null()) {
        kept.emplace_back(key, entry);
      }
    }
    return kept;
  }

  Result<> convert_name() {
    const Field* field = grammar::find(keys_, "name");
    if (field == nullptr) return {};
    auto name = field->name();
    if (!name) return name.failure();
    std::ranges::replace(*name, '/', '-');
    set("name", *name, *field);
    return {};
  }

  Result<> convert_metrics() {
    const Field* one = grammar::find(keys_, "metric");
    const Field* several = grammar::find(keys_, "metrics");
    if (several == nullptr) return one == nullptr ? Result<>() : convert_metric(*one);
    if (one != nullptr) return several->fail("takes the place of `metric`; give one of the two");
    const auto items = several->items();
    if (!items) return items.failure();
    for (const Field& item : *items) {
      if (auto done = convert_metric(item); !done) return done;
    }
    return {};
  }

  Result<> convert_metric(const Field& metric) {
    const auto keys = known_entries(metric, {"name", "goal", "target"});
    if (!keys) return keys.failure();
    const Field* name = grammar::find(*keys, "name");
    if (name == nullptr) return metric.fail("needs a `name`");
    const auto text = name->text();
    if (!text) return text.failure();
    const grammar::Keywords goals{"minimize", "maximize"};
    const Field* goal = grammar::find(*keys, "goal");
    const auto index = goal == nullptr ? Result<std::size_t>(0) : goal->keyword(goals);
    if (!index) return index.failure();
    if (const Field* target = grammar::find(*keys, "target");
        target != nullptr && has_objective()) {
      warn(*target, "is ignored, since only the first metric can have a target");
    } else if (target != nullptr) {
      set("stop", Map{{"target", target->value()}}, *target);
    }
    const std::string key(goals[*index]);
    List names = spec_.contains(key) ? spec_.at(key).as<List>() : List{};
    names.emplace_back(*text);
    set(key, std::move(names), *name);
    return {};
  }

  [[nodiscard]] bool has_objective() const {
    return spec_.contains("minimize") || spec_.contains("maximize");
  }

  Result<> convert_method() {
    const Field* method = grammar::find(keys_, "method");
    if (method == nullptr) return root_.fail("a sweep needs a `method`: grid, random or bayes");
    // W&B takes several metrics only with this method.
    if (method->is_keyword("custom") && grammar::find(keys_, "metrics") != nullptr) {
      warn(*method, "W&B's scheduler does not run, so the search is tunemq's `auto`");
    } else if (const auto index = method->keyword({"grid", "random", "bayes"}); !index) {
      return index.failure();
    }
    if (method->is_keyword("bayes") && !has_objective())
      return method->fail("bayes needs a `metric`");
    const bool has_same_name = method->is_keyword("grid") || method->is_keyword("random");
    set("search", has_same_name ? grammar::lowercase(grammar::trim(*method->text())) : "auto",
        *method);
    if (const Field* cap = grammar::find(keys_, "run_cap")) {
      set("trials", cap->value(), *cap);
    } else if (!method->is_keyword("grid")) {
      const std::string cause = fmt::format(
          "with no run_cap W&B never stops, whereas this search ends after {} trials; give "
          "--trials N or --trials unlimited",
          kDefaultTrials);
      warnings_unless_set_["trials"] = root_.fail(cause).message;
    }
    return {};
  }

  Result<> convert_space() {
    const Field* parameters = grammar::find(keys_, "parameters");
    if (parameters == nullptr) return root_.fail("a sweep needs `parameters`");
    Map params;
    List groups;
    if (auto done = convert_group(*parameters, "", params, groups); !done) return done;
    set("params", std::move(params), *parameters);
    set("arguments", Map{{"style", "python"}, {"nested", std::move(groups)}}, *parameters);
    return {};
  }

  Result<> convert_group(const Field& group, const std::string& prefix, Map& params, List& groups) {
    const auto entries = group.entries();
    if (!entries) return entries.failure();
    for (const auto& [key, entry] : *entries) {
      const std::string name = prefix + key;
      const auto* form = entry.value().get_if<Map>();
      if (form != nullptr && form->size() == 1 && has_keyword(*form, {"parameters"})) {
        groups.emplace_back(name);
        const Field inner = entry.entries()->front().second;
        if (auto done = convert_group(inner, name + ".", params, groups); !done) return done;
        continue;
      }
      if (params.contains(name))
        return entry.fail(fmt::format("the parameter {} is defined twice", name));
      auto parameter = convert_sweep_parameter(entry, warnings_);
      if (!parameter) return parameter.failure();
      const Value* distribution = form->find("distribution");
      if (spec_.at("search") == Value("grid") && distribution != nullptr &&
          *distribution == Value("q_uniform")) {
        warn(entry,
             "the grid takes each multiple of q; W&B's goes up from min and stops before max");
      }
      params.append(name, *std::move(parameter));
      parameter_names_.push_back({name});
      if (parameter_names_.size() > limits::kParameters)
        return entry.fail("there are too many parameters");
      source_map_.locations["params." + name] = entry.source_map().location_of(entry.path());
    }
    return {};
  }

  Result<> convert_command() {
    const Field* command = grammar::find(keys_, "command");
    const Field* program = grammar::find(keys_, "program");
    const Field& source = command != nullptr ? *command : program != nullptr ? *program : root_;
    Words words;
    if (command != nullptr) {
      if (auto done = grammar::command().read(*command, words); !done) return done;
    } else {
      words = {"${env}", "${interpreter}", "${program}", "${args}"};
    }
    if (program == nullptr && std::ranges::count(words, "${program}") > 0) {
      constexpr std::string_view kCause =
          "the sweep names no program; give one after --, as in: -- python3 train.py {args}";
      warnings_unless_set_["command"] = root_.fail(kCause).message;
      return {};
    }
    List converted;
    for (const std::string& word : words) {
      if (is_unknown_macro(word)) {
        warn(source,
             fmt::format("{} is no macro, so it is left out, as in W&B", grammar::show(word)));
        continue;
      }
      auto result =
          word == "${program}" ? escape_text(program->text()) : convert_word(word, source);
      if (!result) return result.failure();
      converted.emplace_back(*std::move(result));
    }
    set("command", std::move(converted), source);
    return {};
  }

  Result<std::string> escape_text(const Result<std::string>& text) const {
    return text ? grammar::escape_placeholders(*text, parameter_names_) : text;
  }

  Result<std::string> convert_word(const std::string& word, const Field& source) {
    for (const auto& [macro, meaning] : kMacros) {
      if (word != macro) continue;
      if (grammar::split_placeholders(meaning, parameter_names_).back().kind ==
          grammar::WordPart::Kind::parameter) {
        return source.fail(fmt::format("a parameter's name hides {}; rename it", meaning));
      }
      return std::string(meaning);
    }
    if (word.find("${args") != std::string::npos || word.find("${program}") != std::string::npos) {
      warn(source,
           grammar::show(word) + " is passed as it is, since only a whole word can be a macro");
    }
    return escape_text(fill_variables(word, source));
  }

  Result<std::string> fill_variables(std::string_view word, const Field& source) {
    std::string filled;
    for (auto start = word.find(kVariableMacro); start != std::string_view::npos;
         start = word.find(kVariableMacro)) {
      const std::size_t end = word.find('}', start);
      if (end == std::string_view::npos) break;
      const std::string macro(word.substr(start, end - start + 1));
      const std::string name =
          macro.substr(kVariableMacro.size(), macro.size() - kVariableMacro.size() - 1);
      if (!variables_) return source.fail(macro + " needs an environment; use the tunemq command");
      const auto value = variables_(name);
      warn(source, macro + (value ? " is filled in now, and its value is stored with the spec"
                                  : " is not set, so as in W&B the bare name is passed"));
      filled.append(word.substr(0, start)).append(value.value_or(name));
      if (filled.size() > limits::kSpecBytes) return source.fail("is too long");
      word.remove_prefix(end + 1);
    }
    return filled.append(word);
  }

  /// W&B's hyperband has one bracket, and only ever stops runs. That is what ASHA does.
  Result<> convert_stopping() {
    const Field* field = grammar::find(keys_, "early_terminate");
    if (field == nullptr) return {};
    const auto keys = known_entries(*field, {"type", "min_iter", "max_iter", "s", "eta"});
    if (!keys) return keys.failure();
    std::map<std::string, double> numbers{{"eta", 3}};
    for (const auto& [key, entry] : *keys) {
      if (key != "type") {
        auto done = grammar::number_above(key == "eta" ? 1 : 0).read(entry, numbers[key]);
        if (!done) return done;
      } else if (const auto known = entry.keyword({"hyperband"}); !known) {
        return known.failure();
      }
    }
    const double eta = numbers["eta"];
    const bool counts_from_max = numbers.contains("max_iter") && numbers.contains("s");
    if (!counts_from_max && !numbers.contains("min_iter")) {
      return field->fail("needs `min_iter`, or `max_iter` and `s`");
    }
    if (const Field* unused = grammar::find(*keys, counts_from_max ? "min_iter" : "s")) {
      warn(*unused, counts_from_max ? "is ignored, as in W&B, since max_iter and s set the bands"
                                    : "is ignored, as in W&B, since there is no max_iter");
    }
    Map stopping{{"method", "asha"}, {"reduction", eta}};
    if (numbers.contains("max_iter")) stopping.set("max_step", numbers["max_iter"]);
    if (counts_from_max) {
      const List bands = bands_below(numbers["max_iter"], eta, numbers["s"]);
      if (bands.empty()) return field->fail("leaves no band; raise max_iter or s, or lower eta");
      are_geometric(bands, numbers["max_iter"], eta) ? stopping.set("min_step", bands.front())
                                                     : stopping.set("steps", bands);
    } else {
      stopping.set("min_step", numbers["min_iter"]);
    }
    set("early_stopping", std::move(stopping), *field);
    return {};
  }

  Field root_;
  const VariableLookup& variables_;
  Field::Entries keys_;
  Space parameter_names_;  ///< With no domains, which is enough to tell placeholders from text.
  Map spec_;
  grammar::SourceMap source_map_;
  Words warnings_;
  std::map<std::string, std::string> warnings_unless_set_;
};

}  // namespace

bool is_sweep(const Map& keys) {
  return has_keyword(keys, {"parameters"}) && has_keyword(keys, {"method", "metric", "program"}) &&
         !has_keyword(keys, {"params", "minimize", "maximize"});
}

Result<SpecDraft> convert_sweep(const SpecDraft& sweep, const VariableLookup& variables) {
  return SweepConverter(sweep, variables).convert();
}

}  // namespace tunemq::formats
