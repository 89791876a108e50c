/// The range type in which the library returns events, trials and logs.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <utility>

namespace tunemq {

/// Items that are fetched as they are needed. Read it once, with `next` or a range-based `for`.
template <class T>
class Stream {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Stream& stream) : stream_(&stream), item_(stream.next()) {}
    const T& operator*() const { return *item_; }
    Iterator& operator++() {
      item_ = stream_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !item_; }

   private:
    Stream* stream_;
    std::optional<T> item_;
  };

  explicit Stream(std::function<std::optional<T>()> source) : source_(std::move(source)) {}

  /// Blocks until there is an item, and returns nothing at the end. If it throws, the next call
  /// continues from the same place.
  std::optional<T> next() { return source_(); }

  Iterator begin() { return Iterator{*this}; }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  std::function<std::optional<T>()> source_;
};

}  // namespace tunemq
