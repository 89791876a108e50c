/// The trials that a search starts with, worked out with no broker, for `check` and `try`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/items/prepared_items.hpp"
#include "schemas/spec/spec.hpp"
#include "search/samplers/sampler.hpp"

namespace tunemq::cli {

/// The largest `count` that commands may pass to first_proposals.
inline constexpr std::int64_t kMaxProposals = 100'000;

struct ProposedTrial {
  TrialNumber trial = 0;
  Params params;
  std::int64_t seed = 0;
  std::optional<Step> budget;
  std::optional<Spelled> spelled;
};

/// The first trial of each of the first `count` parameter sets, as the sampler proposes them before
/// any result is known. There are fewer if the search ends sooner. A spec with no seed gets seed 0.
/// With `items`, each of their first few is crossed with the grid.
[[nodiscard]] std::vector<ProposedTrial> first_proposals(Spec spec, const search::SearchPlan& plan,
                                                         std::int64_t count,
                                                         const PreparedItems* items = nullptr);

}  // namespace tunemq::cli
