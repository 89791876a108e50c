#include "agent/host/core_sharers.hpp"

#include <algorithm>

namespace tunemq::agent {

CoreSharers::CoreSharers(Claims& claims, const std::vector<std::int64_t>& cores)
    : claims_(&claims), span_(span_of_members(cores)) {
  recount(Seconds{});
  next_count_ = {};
}

void CoreSharers::recount(Seconds now) {
  constexpr Seconds kRecountPeriod{0.5};
  if (now < next_count_) return;
  next_count_ = now + kRecountPeriod;
  const Spans others = claims_->of_others(span_);
  // If another agent takes the same byte first, the next count tries again.
  if (own_.empty()) own_ = claims_->claim(span_, Amount{1}, others).value_or(Spans{});
  count_ = std::ssize(others) + 1;
  place_ = std::ranges::count_if(
      others, [this](Span other) { return own_.empty() || other < own_.front(); });
}

Amount CoreSharers::part_of(Amount amount) const {
  return {(amount.units / count_) + (place_ < amount.units % count_ ? 1 : 0)};
}

}  // namespace tunemq::agent
