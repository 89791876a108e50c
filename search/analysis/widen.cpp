#include "search/analysis/widen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// Up to here, floats hold every integer.
constexpr double kLargestWhole = 0x1p53;

/// The ends of a range, and the kind of its numbers.
struct Span {
  double low = 0;
  double high = 0;
  bool whole = false;
  bool log = false;
};

/// Drops the error of floating-point arithmetic, so that the hint reads as a user would write it.
double tidied(double number, int digits = 12) {
  const std::string text = fmt::format("{:.{}g}", number, digits);
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// `wanted`, or a number short of the bound that it would cross. At such a bound, the end itself.
double within_natural_bounds(const Span& span, bool upper, double wanted) {
  const double end = upper ? span.high : span.low;
  if (end == 0) return end;
  if (end > 0 ? wanted <= 0 : wanted >= 0) return span.whole ? std::copysign(1.0, end) : end / 10;
  // A log range that spans decades is a rate or a penalty, for which 1 is nothing special.
  const bool is_scale = span.log && span.low <= span.high / 100;
  const bool is_probability = !span.whole && !is_scale && span.low >= 0 && span.high <= 1;
  return upper && is_probability && wanted >= 1 ? 1 - ((1 - end) / 5) : wanted;
}

/// The new end, a whole number of steps from the old one; nothing if it cannot move.
std::optional<double> moved_end(const Span& span, bool upper, double wanted,
                                std::optional<double> step) {
  const double end = upper ? span.high : span.low;
  double moved = within_natural_bounds(span, upper, wanted);
  if (step) moved = end + (std::trunc((moved - end) / *step * (1 + 1e-9)) * *step);
  if (!span.whole) moved = tidied(moved);
  const bool fits = span.whole ? std::max(std::abs(end), std::abs(moved)) < kLargestWhole
                               : std::isnormal(moved) && std::isfinite(2 * moved);
  const bool is_wider = upper ? moved > end : moved < end;
  return fits && is_wider ? std::optional(moved) : std::nullopt;
}

/// A linear range doubles, and a log range grows by a round factor.
double wanted_end(const Span& span, bool upper) {
  const double width = span.high - span.low;
  if (!span.log) return upper ? span.high + width : span.low - width;
  const double ratio = span.high / span.low;
  const double factor = span.whole || ratio < 10 ? 4 : (ratio < 1e4 ? 10 : 100);
  return upper ? span.high * factor : span.low / factor;
}

std::optional<Domain> widen_kind(RealRange range, bool upper) {
  const Span span{.low = range.low, .high = range.high, .log = range.log};
  const auto end = moved_end(span, upper, wanted_end(span, upper), range.step);
  if (!end) return std::nullopt;
  (upper ? range.high : range.low) = *end;
  return range;
}

std::optional<Domain> widen_kind(IntRange range, bool upper) {
  const Span span{static_cast<double>(range.low), static_cast<double>(range.high), true, range.log};
  const auto end = moved_end(span, upper, wanted_end(span, upper), static_cast<double>(range.step));
  if (!end) return std::nullopt;
  (upper ? range.high : range.low) = std::llround(*end);
  return range;
}

/// Adds the number that goes on from the last three, by their difference or by their ratio.
std::optional<Domain> widen_kind(Choice choice, bool upper) {
  if (!choice.ordered() || choice.values.size() < 3) return std::nullopt;
  std::vector<double> numbers;
  for (const Value& value : choice.values) numbers.push_back(*value.number());
  std::vector<std::size_t> order = ascending_order(numbers);
  Span span{.low = numbers[order.front()], .high = numbers[order.back()]};
  span.whole = std::ranges::all_of(
      choice.values, [](const Value& value) { return value.get_if<std::int64_t>() != nullptr; });
  if (upper) std::ranges::reverse(order);
  const double end = numbers[order[0]];
  const double second = numbers[order[1]];
  const double third = numbers[order[2]];
  const auto miss = [&](double guess) { return std::abs(guess - end); };
  span.log = std::min({end, second, third}) > 0 &&
             miss(second * second / third) < miss((2 * second) - third);

  double wanted = span.log ? end * end / second : (2 * end) - second;
  if (span.log && !span.whole) wanted = tidied(wanted, 3);
  const auto next = moved_end(span, upper, wanted, span.whole ? std::optional(1.0) : std::nullopt);
  if (!next) return std::nullopt;
  const Value added = span.whole ? Value(static_cast<std::int64_t>(*next)) : Value(*next);
  choice.values.insert(upper ? choice.values.end() : choice.values.begin(), added);
  if (!choice.weights.empty()) {
    const double weight = std::ranges::max(choice.weights);
    choice.weights.insert(upper ? choice.weights.end() : choice.weights.begin(), weight);
  }
  return choice;
}

std::optional<Domain> widen_kind(const Constant& /*domain*/, bool /*upper*/) { return {}; }
std::optional<Domain> widen_kind(const Normal& /*domain*/, bool /*upper*/) { return {}; }

}  // namespace

std::optional<Domain> widened(const Domain& domain, bool upper) {
  return std::visit([&](const auto& kind) { return widen_kind(kind, upper); }, domain);
}

}  // namespace tunemq::search
