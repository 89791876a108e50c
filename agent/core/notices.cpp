#include "agent/core/notices.hpp"

#include <utility>

#include "agent/core/output/text.hpp"

namespace tunemq::agent {

void PendingNotices::add(const Notice& notice) {
  constexpr std::size_t kMaxKindBytes = 64;
  constexpr std::size_t kMaxTextBytes = 1000;
  std::string kind = printable(notice.kind, kMaxKindBytes);
  if (kinds_.size() >= kMaxKinds || !kinds_.insert(kind).second) return;
  pending_.push_back({std::move(kind), printable(notice.text, kMaxTextBytes)});
}

std::optional<std::vector<Notice>> PendingNotices::take() {
  if (pending_.empty()) return std::nullopt;
  return std::exchange(pending_, {});
}

}  // namespace tunemq::agent
