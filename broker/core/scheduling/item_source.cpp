#include "broker/core/scheduling/item_source.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "broker/core/experiments/experiment.hpp"
#include "search/space/grid.hpp"

namespace tunemq::broker {
namespace {

/// Stands for a job's values. With 128 bits, two of two million jobs never share one by chance.
using Digest = std::pair<std::size_t, std::size_t>;

struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept { return digest.first; }
};

Digest digest_of(const Item& job) {
  std::string identity = identity_of(job);
  const std::size_t first = std::hash<std::string>()(identity);
  std::ranges::reverse(identity);
  return {first, std::hash<std::string>()(identity += '.')};
}

class ItemJobs final : public SetSource {
 public:
  ItemJobs(const Space& grid, ItemList items, BlobReader read_blob)
      : cube_(grid), grid_(cube_), items_(std::move(items)), read_blob_(std::move(read_blob)) {}

  void observe(const search::Observation& observation) override {
    if (observation.number < known_sets_) return;
    known_sets_ = observation.number + 1;
    ++walk_.to_skip[digest_of({observation.params})];
  }

  Result<std::optional<Item>> next(std::int64_t number, const Item* /*initial*/) override {
    known_sets_ = number + 1;
    return next_job(walk_);
  }

  Result<std::int64_t> count_left() override {
    Walk walk = walk_;
    for (std::int64_t left = 0;; ++left) {
      if (walk.to_skip.empty()) return left + (items_.count * *grid_.size()) - walk.jobs_seen;
      const auto job = next_job(walk);
      if (!job) return job.failure();
      if (!*job) return left;
    }
  }

 private:
  struct Walk {
    std::unordered_map<Digest, std::int64_t, DigestHash> to_skip;
    std::int64_t jobs_seen = 0;
    std::int64_t next_page = 0;  ///< Its offset in the blob.
    std::deque<Item> page;       ///< The items of the present page that are not yet done with.
  };

  Result<> read_page(Walk& walk) const {
    constexpr auto kHeader = static_cast<std::int64_t>(kItemPageHeaderBytes);
    const auto header = read_blob_(items_.blob.key, walk.next_page, kHeader);
    const auto size = header ? read_item_page_size(*header) : header.failure();
    if (!size) return size.failure();
    auto bytes =
        read_blob_(items_.blob.key, walk.next_page + kHeader, static_cast<std::int64_t>(*size));
    auto page = bytes ? read_item_page(*std::move(bytes)) : bytes.failure();
    if (!page) return page.failure();
    walk.next_page += kHeader + static_cast<std::int64_t>(*size);
    std::ranges::move(*page, std::back_inserter(walk.page));
    return {};
  }

  Result<std::optional<Item>> next_job(Walk& walk) const {
    const std::int64_t sets = *grid_.size();
    while (walk.jobs_seen < items_.count * sets) {
      while (walk.page.empty()) {
        if (auto read = read_page(walk); !read) return read.failure();
      }
      Item job = walk.page.front();
      for (const auto& [name, value] : cube_.decode(grid_.at(walk.jobs_seen % sets)))
        job.params.set(name, value);
      if (++walk.jobs_seen % sets == 0) walk.page.pop_front();

      const auto done =
          walk.to_skip.empty() ? walk.to_skip.end() : walk.to_skip.find(digest_of(job));
      if (done == walk.to_skip.end()) return std::optional(std::move(job));
      if (--done->second == 0) walk.to_skip.erase(done);
    }
    return std::optional<Item>();
  }

  search::Cube cube_;
  search::Grid grid_;
  ItemList items_;
  BlobReader read_blob_;
  std::int64_t known_sets_ = 0;
  Walk walk_;
};

}  // namespace

std::unique_ptr<SetSource> make_item_source(const Space& grid, const ItemList& items,
                                            BlobReader read_blob) {
  return std::make_unique<ItemJobs>(grid, items, std::move(read_blob));
}

}  // namespace tunemq::broker
