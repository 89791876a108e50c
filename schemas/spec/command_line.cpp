#include "schemas/spec/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/grammar/scalars.hpp"
#include "schemas/spec/hydra.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq {
namespace {

using grammar::Placeholder;
using grammar::WordPart;
using Words = std::vector<std::string>;

std::string python_quoted(std::string_view text) {
  const auto has = [&](char wanted) { return text.find(wanted) != std::string_view::npos; };
  const char quote = has('\'') && !has('"') ? '"' : '\'';
  std::string quoted(1, quote);
  for (const char next : text) {
    const std::size_t control = std::string_view("\n\r\t").find(next);
    if (next == quote || next == '\\' || control != std::string_view::npos) quoted += '\\';
    quoted += control == std::string_view::npos ? next : "nrt"[control];
  }
  return quoted + quote;
}

/// The value as Python's `repr` writes it.
std::string python_literal(const Value& value) {
  if (value.is_null()) return "None";
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* text = value.get_if<std::string>()) return python_quoted(*text);
  Words parts;
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) parts.push_back(python_literal(item));
    return fmt::format("[{}]", join(parts, ", "));
  }
  if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) {
      parts.push_back(fmt::format("{}: {}", python_quoted(key), python_literal(item)));
    }
    return fmt::format("{{{}}}", join(parts, ", "));
  }
  return format_value(value);
}

/// Gathers the parameters of each group in `groups` into one map under the group's name.
Params nest_groups(const Params& params, const Words& groups) {
  if (groups.empty()) return params;
  Params nested;
  for (const auto& [name, value] : params) {
    Map* level = &nested;
    std::size_t start = 0;
    for (std::size_t dot = name.find('.'); dot != std::string::npos;
         dot = name.find('.', dot + 1)) {
      if (std::ranges::count(groups, name.substr(0, dot)) == 0) continue;
      const std::string key = name.substr(start, dot - start);
      if (!level->contains(key)) level->append(key, Map{});
      Map* inner = level->find(key)->get_if<Map>();
      if (inner == nullptr) break;
      level = inner;
      start = dot + 1;
    }
    level->set(name.substr(start), value);
  }
  return nested;
}

/// argparse takes `-1.5` for a value, but `-1e-05` and `-x` for an option.
bool looks_like_option(std::string_view word) {
  return word.starts_with('-') && word.find_first_not_of("0123456789.", 1) != std::string::npos;
}

/// Gives each placeholder its text for one trial.
class PlaceholderExpander {
 public:
  PlaceholderExpander(const Spec& spec, const Params& params, const TrialContext& context)
      : spec_(spec), params_(params), context_(context) {}

  void add_word(std::string_view word, Words& words) const {
    const auto parts = grammar::split_placeholders(word, spec_);
    if (const auto list = grammar::as_argument_list(parts)) {
      for (const auto& [name, value] : nest_groups(params_, spec_.arguments.nested)) {
        add_argument(*list, name, value, words);
      }
      return;
    }
    if (auto whole = join_parts(parts)) words.push_back(*std::move(whole));
  }

  /// Returns nothing if one of the placeholders has no value in this trial.
  [[nodiscard]] std::optional<std::string> join_parts(const std::vector<WordPart>& parts) const {
    std::string whole;
    for (const WordPart& part : parts) {
      const auto text = text_of(part);
      if (!text) return std::nullopt;
      whole += *text;
    }
    return whole;
  }

  [[nodiscard]] std::optional<std::string> text_of(const WordPart& part) const {
    if (part.kind == WordPart::Kind::literal) return part.text;
    if (const auto built_in = part.built_in()) return text_of(*built_in);
    const Value* value = params_.find(part.text);
    if (value == nullptr) return std::nullopt;
    const std::string word = parameter_word(part.text, *value);
    return part.path_part ? grammar::part_of_path(word, *part.path_part) : word;
  }

 private:
  [[nodiscard]] std::string parameter_word(std::string_view name, const Value& value) const {
    return find_spelling(spec_, name, value, context_.trial, context_.spelled)
        .value_or(value_word(value));
  }

  [[nodiscard]] std::string value_word(const Value& value) const {
    const bool python = spec_.arguments.style == ValueStyle::python;
    return python && value.get_if<std::string>() == nullptr ? python_literal(value)
                                                            : format_value(value);
  }

  [[nodiscard]] std::optional<std::string> text_of(Placeholder placeholder) const {
    switch (placeholder) {
      case Placeholder::trial:
        return std::to_string(context_.trial);
      case Placeholder::seed:
        return std::to_string(context_.seed);
      case Placeholder::trial_dir:
        return context_.trial_dir;
      case Placeholder::params_file:
        return context_.params_file;
      case Placeholder::params_json:
        return params_text(spec_, params_);
      case Placeholder::workdir:
        return context_.workdir;
      case Placeholder::checkpoint:
        return context_.checkpoint;
      case Placeholder::config:
        return context_.config;
      case Placeholder::budget:
        if (!context_.budget) return std::nullopt;
        return format_value(grammar::integer_if_whole(context_.budget->value));
      default:
        return std::nullopt;
    }
  }

  void add_argument(const grammar::ArgumentList& arguments, const std::string& name,
                    const Value& value, Words& words) const {
    const Placeholder form = arguments.form;
    const std::string option = "--" + name;
    const std::string word = parameter_word(name, value);
    const bool argparse = form == Placeholder::flags;
    const auto* flag = value.get_if<bool>();
    const auto* list = value.get_if<List>();
    if (argparse && value.is_null()) return;
    if (form == Placeholder::hydra || form == Placeholder::overrides) {
      const bool quotes = form == Placeholder::hydra && !value.number();
      words.push_back(
          fmt::format("{}{}={}", arguments.prefix, name, quotes ? hydra_literal(value) : word));
    } else if (flag != nullptr && (argparse || form == Placeholder::args_no_boolean_flags)) {
      if (*flag) words.push_back(option);
    } else if (argparse && list != nullptr) {
      words.push_back(option);
      for (const Value& item : *list) words.push_back(value_word(item));
    } else if (form == Placeholder::args_no_equals || (argparse && !looks_like_option(word))) {
      words.insert(words.end(), {option, word});
    } else {
      words.push_back(fmt::format("{}={}", option, word));
    }
  }

  const Spec& spec_;
  const Params& params_;
  const TrialContext& context_;
};

std::string quote_word(const std::string& word, bool first) {
  const auto plain = [first](char next) {
    // As the first word, `a=b` would set a variable.
    return grammar::is_word_character(next) || (next == '=' && !first) ||
           std::string_view("@%+:,./-").find(next) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char next : word) quoted += next == '\'' ? R"('\'')" : std::string(1, next);
  return quoted + "'";
}

}  // namespace

std::vector<std::string> expand_command(const Spec& spec, const Params& params,
                                        const TrialContext& context) {
  const PlaceholderExpander expander(spec, params, context);
  Words words;
  for (const std::string& word : spec.command) expander.add_word(word, words);
  return words;
}

std::string params_text(const Spec& spec, const Params& params) {
  return to_json(nest_groups(params, spec.arguments.nested));
}

bool uses_placeholder(const Spec& spec, std::string_view name) {
  // If a parameter has the name of a built-in placeholder, `{name}` means the parameter, and so
  // does not count as a use of the built-in one.
  const auto kind =
      enum_named<Placeholder>(name) ? WordPart::Kind::built_in : WordPart::Kind::parameter;
  return std::ranges::any_of(spec.command, [&](const std::string& word) {
    return std::ranges::any_of(grammar::split_placeholders(word, spec), [&](const WordPart& part) {
      return part.kind == kind && part.text == name;
    });
  });
}

std::optional<std::string> expand_trial_name(const Spec& spec, const Params& params,
                                             const TrialContext& context) {
  if (!spec.trial_name) return std::nullopt;
  const PlaceholderExpander expander(spec, params, context);
  std::string name;
  for (const WordPart& part : grammar::split_placeholders(*spec.trial_name, spec)) {
    name += expander.text_of(part).value_or("");
  }
  return name;
}

std::string expand_template(const Spec& spec, const Params& params, const TrialContext& context,
                            std::string_view text) {
  const PlaceholderExpander expander(spec, params, context);
  std::string expanded;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    auto parts = grammar::split_placeholders(line, spec);
    for (WordPart& part : parts) {
      if (part.kind != WordPart::Kind::unknown && !part.is_several_words()) continue;
      part = {WordPart::Kind::literal, fmt::format("{{{}}}", part.text)};
    }
    expanded += expander.join_parts(parts).value_or("");
  }
  return expanded;
}

std::string parameter_text(const Spec& spec, std::string_view name, const Value& value,
                           TrialNumber trial, const std::optional<Spelled>& spelled) {
  return find_spelling(spec, name, value, trial, spelled).value_or(format_value(value));
}

std::string parameter_variable(std::string_view name) {
  std::string variable = "PARAM_";
  while (!name.empty()) {
    const char first_byte = utf8::take_character(name).bytes.front();
    variable += grammar::is_word_character(first_byte) ? first_byte : '_';
  }
  return variable;
}

std::string quote_words(const std::vector<std::string>& words) {
  Words quoted;
  for (const std::string& word : words) quoted.push_back(quote_word(word, quoted.empty()));
  return join(quoted, " ");
}

}  // namespace tunemq
