/// The best parameter sets of an experiment, in order, so that no reader has to look through all.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace tunemq::broker {

class Ranking {
 public:
  /// A set's losses, one for each objective, and its number.
  using Entry = std::pair<std::vector<double>, std::int64_t>;

  /// Gives the set its place, or with no `losses` takes it out. Only the best thousand are kept.
  void update(std::int64_t set, std::optional<std::vector<double>> losses);
  /// The best first. Of equal ones, the older comes first.
  [[nodiscard]] const std::set<Entry>& entries() const { return entries_; }

 private:
  std::set<Entry> entries_;
  std::map<std::int64_t, std::vector<double>> losses_;
};

}  // namespace tunemq::broker
