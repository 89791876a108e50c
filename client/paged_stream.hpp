/// Turns a request that returns one page at a time into a Stream of single items.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "tunemq/stream.hpp"

namespace tunemq {

/// Streams the pages that `fetch` returns, up to the first empty one.
template <class T>
Stream<T> paged_stream(auto fetch) {
  return Stream<T>{[fetch = std::move(fetch), page = std::vector<T>{},
                    index = std::size_t{0}]() mutable -> std::optional<T> {
    if (index == page.size()) {
      page = fetch();
      index = 0;
    }
    if (page.empty()) return std::nullopt;
    return std::move(page[index++]);
  }};
}

}  // namespace tunemq
