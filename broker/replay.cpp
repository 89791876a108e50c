#include "broker/replay.hpp"

#include <fmt/format.h>

namespace tunemq::broker {
namespace {

constexpr std::size_t kPagesAhead = 3;
/// Decoding is most of a replay's work, so a page of this size gets a thread of its own.
constexpr std::int64_t kEventsWorthAThread = 1000;

}  // namespace

Replay::Page Replay::decode(const std::vector<EventBatch>& batches,
                            std::vector<event::Entry> spent) {
  Page page{std::move(spent)};
  page.entries.clear();
  for (const EventBatch& batch : batches) {
    page.rest = event::read_entries(batch.packed, page.entries);
    if (!page.rest) break;
  }
  return page;
}

Result<> Replay::read_ahead(Journal& journal) {
  while (!read_all_ && decoding_.size() < kPagesAhead) {
    auto batches = journal.read_batches(id_, read_, page_);
    if (!batches) return batches.failure();
    read_all_ = batches->empty();
    if (read_all_) break;
    const std::int64_t events = batches->back().last - std::exchange(read_, batches->back().last);
    const auto policy = events < kEventsWorthAThread ? std::launch::deferred : std::launch::async;
    decoding_.push_back(std::async(policy, decode, *std::move(batches), std::exchange(spent_, {})));
  }
  return {};
}

Result<bool> Replay::advance(Journal& journal) {
  if (auto read = read_ahead(journal); !read) return read.failure();
  if (decoding_.empty()) return true;
  Page page = decoding_.front().get();
  decoding_.pop_front();
  for (const event::Entry& entry : page.entries) {
    if (const auto applied = apply(experiment_, entry); !applied)
      return invalid(applied.failure().message);
  }
  if (!page.rest) {
    return invalid(fmt::format("event {} is unreadable: {}", experiment_.seq + 1,
                               page.rest.failure().message));
  }
  spent_ = std::move(page.entries);
  return read_all_ && decoding_.empty();
}

}  // namespace tunemq::broker
