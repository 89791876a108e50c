/// The syntax of a command: its words, and the placeholders in them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

enum class Placeholder : std::uint8_t {
  // These expand to several words.
  args,
  flags,
  overrides,
  args_no_equals,
  args_no_boolean_flags,
  hydra,
  // These expand to text within one word.
  trial,
  seed,
  trial_dir,
  params_file,
  params_json,
  workdir,
  budget,
  checkpoint,
  config,
};
constexpr auto enum_names(Placeholder /*tag*/) {
  return std::to_array<std::string_view>({"args", "flags", "overrides", "args_no_equals",
                                          "args_no_boolean_flags", "hydra", "trial", "seed",
                                          "trial_dir", "params_file", "params_json", "workdir",
                                          "budget", "checkpoint", "config"});
}

/// What `{f:name}`, `{f:stem}` and `{f:dir}` take from an item that is a path.
enum class PathPart : std::uint8_t { name, stem, dir };
constexpr auto enum_names(PathPart /*tag*/) {
  return std::to_array<std::string_view>({"name", "stem", "dir"});
}

/// For `a/b.tar.gz` these are `b.tar.gz`, `b.tar` and `a`. The folder of a bare name is `.`.
[[nodiscard]] std::string part_of_path(std::string_view path, PathPart part);

struct WordPart {
  enum class Kind : std::uint8_t { literal, parameter, built_in, unknown };

  Kind kind = Kind::literal;
  std::string text;  ///< The literal text, or the name between the braces.
  std::optional<PathPart> path_part;

  [[nodiscard]] std::optional<Placeholder> built_in() const;
  [[nodiscard]] bool is_several_words() const;
};

/// A word that stands for one argument or more for each parameter, such as `{args}` or `+{hydra}`.
struct ArgumentList {
  Placeholder form;
  std::string prefix;  ///< The `+` or `++` with which Hydra adds a key that its config lacks.
};

/// The word as an ArgumentList, or nothing if it is not one.
[[nodiscard]] std::optional<ArgumentList> as_argument_list(const std::vector<WordPart>& word);

/// A parameter hides a built-in placeholder of the same name.
[[nodiscard]] std::vector<WordPart> split_placeholders(std::string_view word, const Space& space);
/// The same, but the names of the spec's items count as parameters.
[[nodiscard]] std::vector<WordPart> split_placeholders(std::string_view word, const Spec& spec);

/// The word that stands for exactly `literal`.
[[nodiscard]] std::string escape_placeholders(std::string_view literal, const Space& space);

/// Splits as a POSIX shell would, and refuses whatever only a shell could carry out.
Result<std::vector<std::string>> split_words(std::string_view line);

}  // namespace tunemq::grammar
