/// `Field`, one value of a spec together with its path, so that each error can name the file, the
/// line and the key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
struct PointRows;
}  // namespace tunemq::formats

namespace tunemq::grammar {

/// Where the parts of a document were written, by paths such as `initial[0].lr`.
struct SourceMap {
  /// By path: `file:line`, a flag, or nothing. A path that is missing has its parent's location.
  std::map<std::string, std::string, std::less<>> locations;
  /// By path, the original text of unquoted scalars, for keys that want text: `3.10`, not `3.1`.
  std::map<std::string, std::string, std::less<>> spellings;

  [[nodiscard]] std::string location_of(std::string_view path) const;
  /// `file:line: path: cause`, safe to print.
  [[nodiscard]] Failure error_at(std::string_view path, std::string_view cause) const;
  /// Records that `path` and everything below it now come from `location`.
  void replace(const std::string& path, const std::string& location);
};

/// A spec, or a file that becomes part of one, before validation.
struct SpecDraft {
  Value root;
  SourceMap source_map;
  std::vector<std::string> warnings;
  /// By key, a warning that another tool's file left the key open. A flag that sets it drops this.
  std::map<std::string, std::string> warnings_unless_set;
  /// The rows of `--points`, if they are items and the spec has only their `columns`.
  std::shared_ptr<const formats::PointRows> rows;
};

[[nodiscard]] std::string child_path(std::string_view path, std::string_view key);
[[nodiscard]] std::string item_path(std::string_view path, std::size_t index);

/// Refers to a value and a source map that outlive it.
class Field {
 public:
  using Entries = std::vector<std::pair<std::string, Field>>;

  Field(const Value& value, const SourceMap& source_map, std::string path = "")
      : value_(&value), source_map_(&source_map), path_(std::move(path)) {}

  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const SourceMap& source_map() const { return *source_map_; }
  [[nodiscard]] Failure fail(std::string_view cause) const {
    return source_map_->error_at(path_, cause);
  }
  /// `expected WHAT, got VALUE`.
  [[nodiscard]] Failure expected(std::string_view what) const;

  /// Any scalar, as it was written. An unquoted `{lr}`, which YAML takes for a map, is text too.
  Result<std::string> text() const;
  /// Text that is short, not empty, and safe to print.
  Result<std::string> name() const;
  /// Finite. Text that holds a number counts, since YAML 1.1 tools turn `1e-5` into text.
  Result<double> number() const;
  /// `100`, `100.0` or `1e2`.
  Result<std::int64_t> integer(std::int64_t least, std::int64_t most) const;
  Result<bool> boolean() const;
  /// The index of one of `known`, in any letter case.
  Result<std::size_t> keyword(const Keywords& known) const;
  [[nodiscard]] bool is_keyword(std::string_view word) const;

  /// A list's items; any other value is a list of one.
  Result<std::vector<Field>> items() const;
  /// A map whose keys are the user's own.
  Result<Entries> entries() const;
  /// A map whose keys are among `known`, in any letter case. They come back in lower case.
  Result<Entries> entries(const Keywords& known) const;

 private:
  const Value* value_;
  const SourceMap* source_map_;
  std::string path_;
};

[[nodiscard]] const Field* find(const Field::Entries& entries, std::string_view key);

/// Why `text` cannot be a name, if it cannot.
[[nodiscard]] std::optional<std::string> name_problem(std::string_view text);

/// Refuses what is past the limits of a spec, and what JSON or a process could not carry.
Result<> check_contents(const Field& field);

}  // namespace tunemq::grammar
