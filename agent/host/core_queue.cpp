#include "agent/host/core_queue.hpp"

#include <algorithm>
#include <utility>

namespace tunemq::agent {
namespace {

/// Tickets of agents that hold the same number of cores lie within one row of this many offsets.
constexpr std::int64_t kRow = std::int64_t{1} << 32;
/// How often a ticket is replaced, in case its agent has been given work since it was ignored.
constexpr Seconds kRenewal{60};

}  // namespace

void CoreQueue::wait(std::int64_t held, Seconds now) {
  if (!ticket_.empty() && held == held_ && now - issued_ < kRenewal) return;
  leave();
  // The time makes each ticket's offset unique. If two collide, the next call tries again.
  const std::int64_t serial = static_cast<std::int64_t>(now.count() * 1e6) % kRow;
  const std::int64_t offset = kQueue.begin + (held * kRow) + serial;
  ticket_ = claims_.claim({offset, offset + 1}, Amount{1}, {}).value_or(Spans{});
  held_ = held;
  issued_ = now;
}

void CoreQueue::leave() { claims_.release(std::exchange(ticket_, {})); }

bool CoreQueue::must_yield(std::int64_t held, const Spans& others, Seconds now) {
  std::erase_if(yielding_since_, [&](const auto& entry) {
    return std::ranges::count(others, entry.first, &Span::begin) == 0;
  });
  bool yields = false;
  for (const Span ticket : others) {
    if (ticket.begin < kQueue.begin || ticket.begin >= kQueue.begin + (held * kRow)) continue;
    const Seconds since = yielding_since_.try_emplace(ticket.begin, now).first->second;
    yields = yields || now - since < yield_time_;
  }
  return yields;
}

}  // namespace tunemq::agent
