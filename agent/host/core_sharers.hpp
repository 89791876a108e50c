/// Counts the agents of a host that offer the same cores. Any of them may use every core, but each
/// shows only its part, so that a fleet's CPUs add up to what its machines have.
#pragma once

#include <cstdint>
#include <vector>

#include "agent/host/claims.hpp"

namespace tunemq::agent {

class CoreSharers {
 public:
  /// Joins them, for as long as `claims` lives.
  CoreSharers(Claims& claims, const std::vector<std::int64_t>& cores);

  /// Counts them again, unless it has just done so.
  void recount(Seconds now);
  [[nodiscard]] bool is_alone() const { return count_ == 1; }
  /// This agent's part of `amount`. The parts of all add up to it exactly.
  [[nodiscard]] Amount part_of(Amount amount) const;

 private:
  Claims* claims_;
  Span span_;
  Spans own_;  ///< Its byte in `span_`.
  std::int64_t count_ = 1;
  std::int64_t place_ = 0;
  Seconds next_count_{};
};

}  // namespace tunemq::agent
