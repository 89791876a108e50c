/// The points of a file as the items of a batch, for when a spec cannot hold them as `initial`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schemas/import/point_list.hpp"
#include "schemas/spec/items.hpp"

namespace tunemq::formats {

struct PointRows {
  using Visitor = std::function<Result<>(Item)>;

  std::vector<std::string> columns;
  std::size_t size = 0;
  /// Gives each row to the visitor, and adds the warnings that their cells give rise to.
  std::function<Result<>(std::vector<std::string>& warnings, const Visitor& visit)> for_each;
};

/// The parameters that the points give values to are taken out of `space`, and become columns.
/// Their values must lie in those parameters' domains.
Result<PointRows> rows_of_points(PointList points, Space& space);

/// The same for a spec's `initial`, all of whose sets give values to all of `columns`.
[[nodiscard]] PointRows rows_of_initial(const Spec& spec, std::vector<std::string> columns);

}  // namespace tunemq::formats
