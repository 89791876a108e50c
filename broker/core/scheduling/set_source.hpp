/// The sampler's side of a request for parameter sets. It may run on any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schemas/messages/records.hpp"
#include "schemas/spec/items.hpp"
#include "search/samplers/sampler.hpp"

namespace tunemq::broker {

struct SampleRequest {
  ExperimentId experiment;
  std::int64_t request = 0;
  std::shared_ptr<const Spec> spec;
  SearchPlan plan;
  std::optional<ItemList> items;
  bool from_scratch = false;  ///< Make a new sampler: `observations` start the history.
  std::vector<search::Observation> observations;
  std::int64_t first = 0;  ///< The number of the first set.
  std::int64_t wanted = 0;
  std::vector<Item> initial;  ///< What `initial` says of the first few of them.
  bool counts = false;        ///< Also say how many sets are left.
};

struct Samples {
  ExperimentId experiment;
  std::int64_t request = 0;
  std::int64_t first = 0;
  std::vector<Item> sets;  ///< Fewer than were asked for when the space is used up.
  std::optional<std::int64_t> left;
  std::optional<std::string> failure;  ///< Why the items cannot be read.
};

/// Reads `size` bytes of a blob, or fewer at its end.
using BlobReader = std::function<Result<std::string>(const std::string& key, std::int64_t offset,
                                                     std::int64_t size)>;

/// Gives one experiment's sets: those of a sampler, or its items crossed with its grid.
class SetSource {
 public:
  virtual ~SetSource() = default;

  virtual void observe(const search::Observation& observation) = 0;
  /// Set `number`, which completes `initial` if that is not null. Nothing once all are used up.
  virtual Result<std::optional<Item>> next(std::int64_t number, const Item* initial) = 0;
  virtual Result<std::int64_t> count_left() = 0;
};

/// Brings `source` up to date with a request, and answers it.
[[nodiscard]] Samples draw_samples(std::unique_ptr<SetSource>& source, const SampleRequest& request,
                                   const BlobReader& read_blob);

}  // namespace tunemq::broker
