/// Reads a batch's items from wherever they come, and writes the blob that the broker takes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "io/files/files.hpp"
#include "schemas/import/point_rows.hpp"
#include "schemas/spec/items.hpp"
#include "tunemq/items.hpp"

namespace tunemq {

/// What a spec alone does not say about its items.
struct ItemInput {
  std::map<std::string, ItemValues> values;        ///< By name, in place of the file under `each`.
  std::shared_ptr<const formats::PointRows> rows;  ///< For `columns`: see SpecDraft::rows.
  bool split_at_nul = false;                       ///< For every file of `each`.
  /// Files and patterns start from the spec's `workdir`, but those of these names from the current
  /// folder, as flags do. If the two differ, the paths that such a pattern gives are absolute.
  std::set<std::string> from_current_folder;
};

struct PreparedItems {
  io::TemporaryFolder folder;
  std::string file;         ///< The blob, in `folder`.
  std::int64_t count = 0;   ///< Of items, before they are crossed with the grid.
  std::vector<Item> first;  ///< The first 100.
  std::vector<std::string> warnings;
};

/// The product of the spec's `columns`, `each` and `glob`, of which the last changes fastest. The
/// spec's `workdir` is absolute. Null for a spec that has no items.
Result<std::shared_ptr<const PreparedItems>> prepare_items(const Spec& spec,
                                                           const ItemInput& input = {});

/// The values in a file with one JSON value on each line. Reading them throws InvalidError.
[[nodiscard]] ItemValues values_in_json_lines(std::string path);

}  // namespace tunemq
