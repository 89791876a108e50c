#include "schemas/base/resources.hpp"

#include <algorithm>
#include <numeric>

namespace tunemq {
namespace {

void subtract(Shares& free, const std::vector<Portion>& portions) {
  for (const Portion& portion : portions) free[portion.index] -= portion.amount;
}

}  // namespace

std::optional<std::vector<Portion>> choose_portions(const Shares& free, Amount amount) {
  constexpr Amount kOne = Amount::whole(1);
  const Amount fraction{amount.units % Amount::kUnitsPerWhole};
  Amount wholes = amount - fraction;

  std::vector<Portion> portions;
  std::optional<std::size_t> fullest;
  for (std::size_t index = 0; index < free.size(); ++index) {
    if (wholes > Amount{} && free[index] >= kOne) {
      portions.push_back({index, kOne});
      wholes -= kOne;
    } else if (free[index] >= fraction && (!fullest || free[index] < free[*fullest])) {
      fullest = index;
    }
  }
  if (wholes > Amount{}) return std::nullopt;
  if (fraction > Amount{}) {
    if (!fullest) return std::nullopt;
    portions.push_back({*fullest, fraction});
  }
  return portions;
}

bool take(Capacity& free, const Demand& demand) {
  const auto cpus = choose_portions(free.cpus, demand.cpus);
  const auto gpus = choose_portions(free.gpus, demand.gpus);
  const auto xpus = choose_portions(free.xpus, demand.xpus);
  const bool has_custom = std::ranges::all_of(demand.custom, [&](const auto& wanted) {
    const auto found = free.custom.find(wanted.first);
    return wanted.second <= (found == free.custom.end() ? Amount{} : found->second);
  });
  if (!cpus || !gpus || !xpus || demand.memory > free.memory || !has_custom) return false;

  subtract(free.cpus, *cpus);
  subtract(free.gpus, *gpus);
  subtract(free.xpus, *xpus);
  free.memory -= demand.memory;
  for (const auto& [name, amount] : demand.custom) free.custom[name] -= amount;
  return true;
}

Amount total(const Shares& shares) {
  return std::accumulate(shares.begin(), shares.end(), Amount{});
}

}  // namespace tunemq
