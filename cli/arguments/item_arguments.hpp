/// The flags that hand a batch its items.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "client/items/prepared_items.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::cli {

/// `--each`, `--glob`, `--null` and `--values`.
struct ItemArguments {
  void describe(Arguments& arguments);
  /// Sets the spec's `each` and `glob`, and returns what the spec alone cannot say about them.
  Result<ItemInput> apply(grammar::SpecDraft& draft) const;
  /// Refuses a flag that would have no effect on the finished spec.
  Result<> check(const Spec& spec) const;
  bool operator==(const ItemArguments&) const = default;

  std::vector<std::string> each;
  std::vector<std::string> glob;
  std::vector<std::string> values;
  bool split_at_nul = false;
};

/// Advice for someone who wrote `{}` for the item, as for GNU parallel or xargs.
[[nodiscard]] std::optional<std::string> warn_of_empty_braces(const Spec& spec);

/// Advice for someone who wrote a list after `:::`, as for GNU parallel, if `words` look like that.
[[nodiscard]] std::optional<std::string> warn_of_colons(const std::vector<std::string>& words);

}  // namespace tunemq::cli
