/// Lets the CSV that `tunemq results` writes be run again with `--points`. Its columns are fixed
/// ones such as `trial` and `state`, then the parameters, then the metrics, then more fixed ones.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "schemas/import/table.hpp"

namespace tunemq::formats {

/// The names in the spec to which the points are added. They tell parameters from metrics.
struct KnownNames {
  std::set<std::string> parameters;    ///< The parameters that it defines.
  std::set<std::string> placeholders;  ///< The undefined names that its command uses.
  std::set<std::string> metrics;
};

/// If `table` holds results, leaves only its parameters in `columns`, and fills `outcomes`. Nothing
/// in the file marks where the metrics begin, so a column that could be either is kept, with a
/// warning.
void keep_parameters_of_results(Table& table, const KnownNames& known,
                                std::vector<std::string>& warnings);

}  // namespace tunemq::formats
