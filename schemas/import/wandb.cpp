#include "schemas/import/wandb.hpp"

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

class SweepConverter {
 public:
  SweepConverter(const SpecDraft& sweep, const Variables& variables)
      : root_(sweep.root, sweep.source_map), variables_(variables), warnings_(sweep.warnings) {
    source_map_.locations[""] = sweep.source_map.location_of("");
  }

  Result<SpecDraft> convert() && {
    if (auto done = grammar::check_contents(root_); !done) return done.failure();
    auto keys = known_entries(root_, {"name", "program", "command", "method", "metric", "run_cap",
                                      "parameters", "early_terminate"});
    if (!keys) return keys.failure();
    keys_ = *std::move(keys);
    for (const auto part : {&SweepConverter::convert_name, &SweepConverter::convert_metric,
                            &SweepConverter::convert_method, &SweepConverter::convert_space,
                            &SweepConverter::convert_command, &SweepConverter::convert_stopping}) {
      if (auto done = (this->*part)(); !done) return done.failure();
    }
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

  /// W&B only warns of keys that it does not know, so files that work have them.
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

  Result<> convert_metric() {
    const Field* metric = grammar::find(keys_, "metric");
    if (metric == nullptr) return {};
    const auto keys = known_entries(*metric, {"name", "goal", "target"});
    if (!keys) return keys.failure();
    const Field* name = grammar::find(*keys, "name");
    if (name == nullptr) return metric->fail("needs a `name`");
    const grammar::Keywords goals{"minimize", "maximize"};
    const Field* goal = grammar::find(*keys, "goal");
    const auto index = goal == nullptr ? Result<std::size_t>(0) : goal->keyword(goals);
    if (!index) return index.failure();
    set(std::string(goals[*index]), name->value(), *name);
    if (const Field* target = grammar::find(*keys, "target")) {
      set("stop", Map{{"target", target->value()}}, *target);
    }
    return {};
  }

  Result<> convert_method() {
    const Field* method = grammar::find(keys_, "method");
    if (method == nullptr) return root_.fail("a sweep needs a `method`: grid, random or bayes");
    const auto index = method->keyword({"grid", "random", "bayes"});
    if (!index) return index.failure();
    const bool has_metric = grammar::find(keys_, "metric") != nullptr;
    if (method->is_keyword("bayes") && !has_metric) return method->fail("bayes needs a `metric`");
    set("search", grammar::Keywords{"grid", "random", "auto"}[*index], *method);
    if (const Field* cap = grammar::find(keys_, "run_cap")) {
      set("trials", cap->value(), *cap);
    } else if (!method->is_keyword("grid")) {
      warnings_unless_set_["trials"] =
          root_
              .fail("with no run_cap W&B never stops, whereas this search ends " +
                    ("after " + counted(kDefaultTrials, "trial")) +
                    "; give --trials N or --trials unlimited")
              .message;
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
      if (params.contains(name)) return entry.fail("the parameter " + name + " is defined twice");
      auto parameter = convert_sweep_parameter(entry, warnings_);
      if (!parameter) return parameter.failure();
      const Value* distribution = form->find("distribution");
      if (spec_.at("search") == Value("grid") && distribution != nullptr &&
          *distribution == Value("q_uniform")) {
        warn(entry,
             "the grid takes each multiple of q; W&B's goes up from min and stops before max");
      }
      params.append(name, *std::move(parameter));
      // Escaping needs only the names.
      names_.push_back({name});
      if (names_.size() > limits::kParameters) return entry.fail("there are too many parameters");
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
      warnings_unless_set_["command"] =
          root_
              .fail("the sweep names no program; give one after --, as in: " +
                    std::string("-- python3 train.py {args}"))
              .message;
      return {};
    }
    List converted;
    for (const std::string& word : words) {
      auto result = word == "${program}" ? literal(program->text()) : convert_word(word, source);
      if (!result) return result.failure();
      converted.emplace_back(*std::move(result));
    }
    set("command", std::move(converted), source);
    return {};
  }

  Result<std::string> literal(const Result<std::string>& text) const {
    return text ? grammar::escape_placeholders(*text, names_) : text;
  }

  Result<std::string> convert_word(const std::string& word, const Field& source) {
    for (const auto& [macro, meaning] : kMacros) {
      if (word != macro) continue;
      if (grammar::split_placeholders(meaning, names_).front().kind ==
          grammar::WordPart::Kind::parameter) {
        return source.fail("a parameter's name hides " + std::string(meaning) + "; rename it");
      }
      return std::string(meaning);
    }
    if (word.find("${args") != std::string::npos || word.find("${program}") != std::string::npos) {
      warn(source,
           grammar::show(word) + " is passed as it is, since it is no macro that tunemq knows");
    }
    return literal(fill_variables(word, source));
  }

  Result<std::string> fill_variables(std::string_view word, const Field& source) {
    constexpr std::string_view kOpening = "${envvar:";
    std::string filled;
    for (auto start = word.find(kOpening); start != std::string_view::npos;
         start = word.find(kOpening)) {
      const std::size_t end = word.find('}', start);
      if (end == std::string_view::npos) break;
      const std::string macro(word.substr(start, end - start + 1));
      const std::string name = macro.substr(kOpening.size(), macro.size() - kOpening.size() - 1);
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
    const bool counts_back = numbers.contains("max_iter") && numbers.contains("s");
    if (!counts_back && !numbers.contains("min_iter")) {
      return field->fail("needs `min_iter`, or `max_iter` and `s`");
    }
    if (const Field* unused = grammar::find(*keys, counts_back ? "min_iter" : "s")) {
      warn(*unused, counts_back ? "is ignored, as in W&B, since max_iter and s set the bands"
                                : "is ignored, as in W&B, since there is no max_iter");
    }
    Map stopping{{"method", "asha"}, {"reduction", eta}};
    if (numbers.contains("max_iter")) stopping.set("max_step", numbers["max_iter"]);
    if (counts_back) {
      // Bands below the first iteration are dropped.
      const double room = std::floor((std::log(numbers["max_iter"]) / std::log(eta)) + 1e-9);
      const double bands = std::min(std::floor(numbers["s"]), room);
      if (bands < 1) return field->fail("leaves no band; raise max_iter or s, or lower eta");
      numbers["min_iter"] = numbers["max_iter"] / std::pow(eta, bands);
    }
    stopping.set("min_step", numbers["min_iter"]);
    set("early_stopping", std::move(stopping), *field);
    return {};
  }

  Field root_;
  const Variables& variables_;
  Field::Entries keys_;
  Space names_;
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

Result<SpecDraft> convert_sweep(const SpecDraft& sweep, const Variables& variables) {
  return SweepConverter(sweep, variables).convert();
}

}  // namespace tunemq::formats
