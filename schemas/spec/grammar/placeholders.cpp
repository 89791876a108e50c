#include "schemas/spec/grammar/placeholders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "schemas/base/enums.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::grammar {
namespace {

/// The user's own names that a placeholder may have.
struct PlaceholderNames {
  const Space& space;
  const Spec* spec = nullptr;  ///< For the names of its items.

  [[nodiscard]] bool is_path(std::string_view name) const {
    const auto is_in = [name](const std::vector<ItemSource>& sources) {
      return std::ranges::find(sources, name, &ItemSource::name) != sources.end();
    };
    return spec != nullptr && (is_in(spec->each) || is_in(spec->glob));
  }
  [[nodiscard]] bool is_parameter(std::string_view name) const {
    return std::ranges::find(space, name, &Parameter::name) != space.end() || is_path(name) ||
           (spec != nullptr && std::ranges::count(spec->columns, name) > 0);
  }
};

bool looks_like_name(std::string_view text) {
  const auto allowed = [](char next) {
    return is_word_character(next) || next == '.' || next == '-';
  };
  return is_word_character(text.front()) && !is_digit(text.front()) &&
         text.find("..") == std::string_view::npos && std::ranges::all_of(text, allowed);
}

/// The name, if `word` has `{name}` at `start`; else nothing.
std::string_view placeholder_name_at(std::string_view word, std::size_t start,
                                     const PlaceholderNames& names) {
  if (start >= word.size() || word[start] != '{') return {};
  const std::string_view rest = word.substr(start + 1, limits::kNameBytes + std::size(":name"));
  const std::size_t end = rest.find_first_of("{}");
  if (end == 0 || end == std::string_view::npos || rest[end] != '}') return {};
  const std::string_view name = rest.substr(0, end);
  const bool is_name = (name.size() <= limits::kNameBytes && looks_like_name(name)) ||
                       names.is_parameter(name) || names.is_path(name.substr(0, name.rfind(':')));
  return is_name ? name : std::string_view{};
}

WordPart placeholder_named(std::string_view name, const PlaceholderNames& names) {
  using enum WordPart::Kind;
  if (names.is_parameter(name)) return {parameter, std::string(name)};
  if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const auto part = enum_named<PathPart>(name.substr(colon + 1));
    if (part) return {parameter, std::string(name.substr(0, colon)), part};
  }
  return {enum_named<Placeholder>(name) ? built_in : unknown, std::string(name)};
}

bool follows_dollar(std::string_view word, std::size_t index) {
  return index > 0 && word[index - 1] == '$';
}

std::vector<WordPart> split_into_parts(std::string_view word, const PlaceholderNames& names) {
  std::vector<WordPart> parts;
  const auto add_literal = [&](std::string_view text) {
    if (parts.empty() || parts.back().kind != WordPart::Kind::literal) parts.emplace_back();
    parts.back().text += text;
  };
  for (std::size_t index = 0; index < word.size();) {
    const std::string_view doubled =
        word[index] == '{' ? placeholder_name_at(word, index + 1, names) : "";
    const std::string_view name = placeholder_name_at(word, index, names);
    if (!doubled.empty() && word.substr(index + doubled.size() + 2).starts_with("}}")) {
      add_literal(word.substr(index + 1, doubled.size() + 2));
      index += doubled.size() + 4;
    } else if (!name.empty() && !follows_dollar(word, index)) {
      parts.push_back(placeholder_named(name, names));
      index += name.size() + 2;
    } else {
      add_literal(word.substr(index++, 1));
    }
  }
  return parts;
}

Failure needs_shell(const std::string& what) {
  return invalid(
      fmt::format("{} needs a shell, and none runs a command; use `script` in its place, or put "
                  "quotes around what is meant as text",
                  what));
}

/// Splits a line into words by the quoting rules of a POSIX shell.
class WordSplitter {
 public:
  explicit WordSplitter(std::string_view line) : rest_(trim(line)) {}

  Result<std::vector<std::string>> split() && {
    while (!rest_.empty()) {
      if (auto done = read_next(); !done) return done.failure();
    }
    end_word();
    return std::move(words_);
  }

 private:
  char take() {
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }
  std::string& word() { return word_ ? *word_ : word_.emplace(); }
  void end_word() {
    if (word_) words_.push_back(*std::exchange(word_, std::nullopt));
  }

  Result<> read_next() {
    const char next = take();
    if (next == '\'' || next == '"') return read_quoted(next);
    if (std::string_view("|&;<>`").find(next) != std::string_view::npos) {
      return needs_shell(show(std::string(rest_.starts_with(next) ? 2 : 1, next)));
    }
    if (next == '$' && rest_.starts_with('(')) return needs_shell("'$('");
    if (next == '\\' && !rest_.empty()) {
      if (const char escaped = take(); escaped != '\n') word() += escaped;
    } else if (next == '#' && !word_) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (next == ' ' || next == '\t' || next == '\r' || next == '\n') {
      end_word();
      // A line that is indented or starts with a flag goes on with the command above it.
      const bool starts_anew = next == '\n' && rest_.substr(0, 1).find_first_of(" \t\n#-{") != 0;
      if (starts_anew && !words_.empty()) return needs_shell("a second line");
    } else {
      word() += next;
    }
    return {};
  }

  Result<> read_quoted(char quote) {
    std::string& text = word();
    while (!rest_.empty()) {
      const char next = take();
      if (next == quote) return {};
      const bool escapes =
          quote == '"' && next == '\\' && rest_.substr(0, 1).find_first_of("$`\"\\\n") == 0;
      if (!escapes) {
        text += next;
      } else if (const char escaped = take(); escaped != '\n') {
        text += escaped;
      }
    }
    return invalid(fmt::format("the quote {} is not closed", quote));
  }

  std::string_view rest_;
  std::optional<std::string> word_;
  std::vector<std::string> words_;
};

}  // namespace

std::optional<Placeholder> WordPart::built_in() const {
  return kind == Kind::built_in ? enum_named<Placeholder>(text) : std::nullopt;
}

bool WordPart::is_several_words() const {
  return built_in().value_or(Placeholder::trial) < Placeholder::trial;
}

std::optional<ArgumentList> as_argument_list(const std::vector<WordPart>& word) {
  if (word.empty() || !word.back().is_several_words()) return std::nullopt;
  const Placeholder form = *word.back().built_in();
  if (word.size() == 1) return ArgumentList{form};
  const WordPart& prefix = word.front();
  const bool is_for_hydra = form == Placeholder::hydra || form == Placeholder::overrides;
  const bool is_plus =
      prefix.kind == WordPart::Kind::literal && (prefix.text == "+" || prefix.text == "++");
  if (word.size() > 2 || !is_for_hydra || !is_plus) return std::nullopt;
  return ArgumentList{form, prefix.text};
}

std::string part_of_path(std::string_view path, PathPart part) {
  const auto without_end_slashes = [](std::string_view text) {
    while (text.size() > 1 && text.ends_with('/')) text.remove_suffix(1);
    return text;
  };
  path = without_end_slashes(path);
  const std::size_t start = path.rfind('/') + 1;
  if (part == PathPart::dir) {
    return std::string(start == 0 ? "." : without_end_slashes(path.substr(0, start)));
  }
  const std::string_view name = path.substr(start);
  // The dots at the start of a name, as in `.profile`, begin no extension.
  const std::size_t dot = name.rfind('.');
  const bool cuts = part == PathPart::stem && dot > name.find_first_not_of('.');
  return std::string(cuts ? name.substr(0, dot) : name);
}

std::vector<WordPart> split_placeholders(std::string_view word, const Space& space) {
  return split_into_parts(word, {space});
}

std::vector<WordPart> split_placeholders(std::string_view word, const Spec& spec) {
  return split_into_parts(word, {spec.params, &spec});
}

std::string escape_placeholders(std::string_view literal, const Space& space) {
  std::string word;
  for (std::size_t index = 0; index < literal.size();) {
    const std::string_view name = placeholder_name_at(literal, index, {space});
    if (name.empty() || follows_dollar(literal, index)) {
      word += literal[index++];
    } else {
      word += fmt::format("{{{{{}}}}}", name);
      index += name.size() + 2;
    }
  }
  return word;
}

Result<std::vector<std::string>> split_words(std::string_view line) {
  return WordSplitter(line).split();
}

}  // namespace tunemq::grammar
