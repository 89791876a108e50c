/// Turns a request that returns one page at a time into a Stream of single items.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "client/session.hpp"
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

/// Streams the pages of a request that has a `from`, and whose reply has the `next` one. Such a
/// page may be empty before the end.
template <class Request, class T>
Stream<T> stream_pages(std::shared_ptr<Session> session, Request request,
                       std::vector<T> Request::Reply::* items) {
  return paged_stream<T>(
      [session = std::move(session), request = std::move(request), items, ended = false]() mutable {
        std::vector<T> page;
        while (page.empty() && !ended) {
          auto reply = session->call(request);
          ended = !reply.next;
          request.from = reply.next.value_or(request.from);
          page = std::move(reply.*items);
        }
        return page;
      });
}

}  // namespace tunemq
