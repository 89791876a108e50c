#include "broker/replay.hpp"

#include <fmt/format.h>

namespace tunemq::broker {
namespace {

constexpr std::size_t kPagesAhead = 3;
/// Decoding is half of a replay's work, so a page of this size gets a thread of its own.
constexpr std::size_t kEventsWorthAThread = 1000;

}  // namespace

Result<> Replay::read_ahead(Journal& journal) {
  while (!read_all_ && decoding_.size() < kPagesAhead) {
    auto entries = journal.read_entries(id_, read_, page_);
    if (!entries) return entries.failure();
    read_ += std::ssize(*entries);
    read_all_ = entries->empty();
    if (read_all_) break;
    const auto policy =
        entries->size() < kEventsWorthAThread ? std::launch::deferred : std::launch::async;
    decoding_.push_back(std::async(policy, [entries = *std::move(entries)]() mutable {
      Page page;
      page.reserve(entries.size());
      for (std::string& bytes : entries) page.push_back(event::read_entry(std::move(bytes)));
      return page;
    }));
  }
  return {};
}

Result<bool> Replay::advance(Journal& journal) {
  if (auto read = read_ahead(journal); !read) return read.failure();
  if (decoding_.empty()) return true;
  const Page page = decoding_.front().get();
  decoding_.pop_front();
  for (const Result<event::Entry>& entry : page) {
    if (!entry) {
      return invalid(
          fmt::format("event {} is unreadable: {}", experiment_.seq + 1, entry.failure().message));
    }
    if (const auto applied = apply(experiment_, *entry); !applied)
      return invalid(applied.failure().message);
  }
  return read_all_ && decoding_.empty();
}

}  // namespace tunemq::broker
