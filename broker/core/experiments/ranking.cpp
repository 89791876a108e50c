#include "broker/core/experiments/ranking.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kRankedSets = 1000;

}  // namespace

void Ranking::update(std::int64_t set, std::optional<std::vector<double>> losses) {
  if (auto known = losses_.extract(set)) entries_.erase({std::move(known.mapped()), set});
  if (!losses) return;
  entries_.emplace(*losses, set);
  losses_.emplace(set, *std::move(losses));
  if (entries_.size() <= kRankedSets) return;
  losses_.erase(entries_.extract(std::prev(entries_.end())).value().second);
}

}  // namespace tunemq::broker
