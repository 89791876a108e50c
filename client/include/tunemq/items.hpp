/// Lets a program hand a batch its items, from any range.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "schemas/base/value.hpp"

namespace tunemq {

/// The values of one name under `each`. They are read as they are sent, so a view or a generator
/// need not fit in memory.
///
///     client.submit(spec, {.items = {{"f", paths}, {"n", std::views::iota(0, 10)}}});
class ItemValues {
 public:
  using Visitor = std::function<void(Value)>;

  /// Keeps the range, whose elements are text, numbers, Values or paths. To spare a copy of a
  /// container, move it in or pass `std::views::all` of it.
  template <class Range>
    requires(!std::convertible_to<Range, std::string_view>) &&
            requires(Range& range) { *std::ranges::begin(range); }
  ItemValues(Range range)
      : for_each_([kept = std::make_shared<Range>(std::move(range))](const Visitor& visit) {
          for (const auto& element : *kept) visit(value_of(element));
        }) {}
  ItemValues(std::initializer_list<Value> values) : ItemValues(List(values)) {}
  /// `produce` calls its argument with each value in turn.
  explicit ItemValues(std::function<void(const Visitor&)> produce)
      : for_each_(std::move(produce)) {}

  void for_each(const Visitor& visit) const { for_each_(visit); }

 private:
  template <class Element>
  static Value value_of(const Element& element) {
    if constexpr (requires { element.path().string(); }) {
      return element.path().string();
    } else if constexpr (requires { element.string(); }) {
      return element.string();
    } else {
      return Value(element);
    }
  }

  std::function<void(const Visitor&)> for_each_;
};

}  // namespace tunemq
