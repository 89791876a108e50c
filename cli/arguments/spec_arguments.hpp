/// How `run`, `submit` and `check` take a spec: from a file, from flags, or from both.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments/item_arguments.hpp"
#include "cli/command.hpp"
#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::cli {

struct LoadedSpec {
  Spec spec;                          ///< Its `workdir` is absolute.
  std::vector<std::string> warnings;  ///< One line each, for the caller to print on stderr.
  ItemInput item_input;

  /// Reads the items of a batch, which may use up stdin, and adds to `warnings`. Null without
  /// items.
  Result<std::shared_ptr<const PreparedItems>> read_items();
};

/// Flags override the file, and `--set` overrides both.
struct SpecArguments {
  /// Binds SPEC, the words after `--` and one flag for each of the other members.
  void describe(Arguments& arguments);
  Result<LoadedSpec> load() const;
  bool operator==(const SpecArguments&) const = default;

  std::optional<std::string> file;
  std::vector<std::string> command;
  std::vector<std::string> params;
  std::vector<std::string> minimize;
  std::vector<std::string> maximize;
  std::vector<std::string> changes;
  std::vector<std::string> after;
  ItemArguments items;
  std::optional<std::string> name;
  std::optional<std::string> trials;
  std::optional<std::string> search;
  std::optional<std::string> early_stopping;
  std::optional<std::string> timeout;
  std::optional<std::string> cost;
  std::optional<std::string> space_file;
  std::optional<std::string> points_file;
  std::optional<std::string> encoding;
  std::optional<std::int64_t> seed;
  std::optional<std::int64_t> concurrency;
  std::optional<std::int64_t> repeats;
  std::optional<std::int64_t> confirm;
  std::optional<std::int64_t> retries;
  bool fail_fast = false;
};

}  // namespace tunemq::cli
