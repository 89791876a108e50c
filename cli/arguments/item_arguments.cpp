#include "cli/arguments/item_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schemas/spec/grammar/set_key.hpp"
#include "schemas/spec/items.hpp"

namespace tunemq::cli {
namespace {

Result<ItemSource> split_source(const std::string& flag, const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
    return invalid(fmt::format("{0} takes a name and its source, as in {0} {1}; got '{2}'", flag,
                               flag == "--glob" ? "'f=data/*.wav'" : "f=files.txt", word));
  }
  return ItemSource{word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace

void ItemArguments::describe(Arguments& arguments) {
  arguments.option("--each", "NAME=FILE", each, "A job for each line of a file, or of stdin for -");
  arguments.option("--glob", "NAME=PATTERN", glob, "A job for each path that matches");
  arguments.option("--values", "NAME=FILE", values, "As --each, with a JSON value on each line");
  arguments.flag("--null", split_at_nul, "Split the files of --each at NUL, as find -print0 does");
}

Result<ItemInput> ItemArguments::apply(grammar::SpecDraft& draft) const {
  ItemInput input{.split_at_nul = split_at_nul};
  for (const auto& [flag, words] :
       {std::pair<std::string, const std::vector<std::string>*>{"--each", &each},
        {"--values", &values},
        {"--glob", &glob}}) {
    for (const std::string& word : *words) {
      auto given = split_source(flag, word);
      if (!given) return given.failure();
      if (!input.from_current_folder.insert(given->name).second) {
        return invalid(
            fmt::format("{}: the name '{}' is given twice; join the two lists into one, "
                        "or rename one of them to run their product",
                        flag, given->name));
      }
      if (words == &values) {
        input.values.emplace(given->name, values_in_json_lines(std::exchange(given->source, "-")));
      }
      const std::string key = (words == &glob ? "glob." : "each.") + given->name;
      if (auto set = grammar::override_key(draft, key, given->source, flag); !set) {
        return invalid(fmt::format("{}: {}", flag, set.failure().message));
      }
    }
  }
  return input;
}

Result<> ItemArguments::check(const Spec& spec) const {
  if (split_at_nul && spec.each.empty()) return invalid("--null has no effect without --each");
  return {};
}

std::optional<std::string> warn_of_empty_braces(const Spec& spec) {
  const auto command_has = [&](const std::string& text) {
    return std::ranges::any_of(spec.command, [&](const std::string& word) {
      return word.find(text) != std::string::npos;
    });
  };
  const std::vector<std::string> names = item_names(spec);
  const auto is_used = [&](const std::string& name) {
    return command_has("{" + name) || command_has("PARAM_" + name);
  };
  if (names.empty() || std::ranges::any_of(names, is_used) || is_used("args")) return std::nullopt;
  for (const char* braces : {"{}", "{.}", "{/}", "{//}", "{/.}"}) {
    if (!command_has(braces)) continue;
    return fmt::format(
        "`{0}` reaches the command as it is. The item is {{{1}}}, and its parts are {{{1}:name}}, "
        "{{{1}:stem}} and {{{1}:dir}}",
        braces, names.back());
  }
  return std::nullopt;
}

std::optional<std::string> warn_of_colons(const std::vector<std::string>& words) {
  const auto colons = std::ranges::find_if(words, [](const std::string& word) {
    return word == ":::" || word == "::::" || word == ":::+" || word == "::::+";
  });
  const bool runs_parallel = std::any_of(words.begin(), colons, [](const std::string& word) {
    return word == "parallel" || word.ends_with("/parallel");
  });
  if (colons == words.end() || runs_parallel) return std::nullopt;
  return fmt::format(
      "`{}` makes no jobs here, as it does in GNU parallel. For a job per item, put --each f=FILE "
      "or -p f=a,b,c before the --, and {{f}} in the command",
      *colons);
}

}  // namespace tunemq::cli
