#include "search/space/asking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schemas/spec/asked.hpp"
#include "search/space/axis.hpp"

namespace tunemq::search {
namespace {

/// FNV-1a. Unlike std::hash it is the same on every agent, whatever compiled it.
std::int64_t stream_of(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return static_cast<std::int64_t>(hash);
}

bool is_range(const Domain& domain) {
  return !std::holds_alternative<Constant>(domain) && !std::holds_alternative<Choice>(domain);
}

/// The proposed value, or what stands for it in a domain that differs from the proposal's.
std::optional<Value> adapt(const Proposal& proposal, const Domain& domain, const Axis& axis) {
  if (!proposal.domain) return proposal.value;
  const double position = axis.position_of(proposal.value);
  if (axis.holds(position)) {
    // The type is the domain's: 2.0 becomes 2 in a range of integers.
    return axis.levels() > 0 ? axis.value_at(position) : Value(*proposal.value.number());
  }
  const auto source = read_asked_domain(proposal.name, *proposal.domain);
  if (!source || !is_range(*source) || !is_range(domain)) return std::nullopt;
  const double quantile = Axis(*source).position_of(proposal.value);
  if (is_absent(quantile)) return std::nullopt;
  return axis.value_at(axis.snap(quantile));
}

/// A constant is a choice of one value.
Domain with_constant_as_choice(const Domain& domain) {
  const auto* constant = std::get_if<Constant>(&domain);
  return constant != nullptr ? Choice{.values = {constant->value}} : domain;
}

/// New values come last, with the mean weight of the known ones.
std::optional<Domain> span_of(const Choice& known, const Choice& asked) {
  const Axis known_axis(known);
  const double weight = std::reduce(known.weights.begin(), known.weights.end()) /
                        static_cast<double>(known.values.size());
  std::optional<Choice> wider;
  for (std::size_t index = 0; index < asked.values.size(); ++index) {
    const Value& value = asked.values[index];
    const bool is_drawn = asked.weights.empty() || asked.weights[index] > 0;
    if (!is_drawn || known_axis.holds(known_axis.position_of(value))) continue;
    if (!wider) wider = known;
    const auto place =
        static_cast<std::size_t>(std::ranges::find(wider->values, value) - wider->values.begin());
    if (place == wider->values.size()) wider->values.push_back(value);
    if (known.weights.empty()) continue;
    wider->weights.resize(wider->values.size());
    wider->weights[place] = weight;
  }
  return wider;
}

/// It keeps a step only if the values of both ranges lie on it.
std::optional<Domain> span_of(const RealRange& known, const RealRange& asked) {
  if (known.log != asked.log) return asked;
  const auto serves_both = [&](std::optional<double> step) {
    const auto divides = [&](double length) {
      return std::abs(std::remainder(length / *step, 1.0)) < 1e-6;
    };
    return known.step && asked.step && divides(*known.step) && divides(*asked.step) &&
           divides(asked.low - known.low);
  };
  RealRange wider{std::min(known.low, asked.low), std::max(known.high, asked.high), known.log};
  if (serves_both(asked.step)) wider.step = asked.step;
  if (serves_both(known.step)) wider.step = known.step;
  if (wider.low == known.low && wider.high == known.high && wider.step == known.step) return {};
  return wider;
}

std::optional<Domain> span_of(const IntRange& known, const IntRange& asked) {
  if (known.log != asked.log) return asked;
  IntRange wider{std::min(known.low, asked.low), std::max(known.high, asked.high), known.log};
  // Subtracted without a sign, since the gap may not fit a signed integer.
  const std::uint64_t gap = static_cast<std::uint64_t>(std::max(known.low, asked.low)) -
                            static_cast<std::uint64_t>(wider.low);
  wider.step = static_cast<std::int64_t>(
      std::gcd(static_cast<std::uint64_t>(std::gcd(known.step, asked.step)), gap));
  if (wider.low == known.low && wider.high == known.high && wider.step == known.step) return {};
  return wider;
}

/// The distribution that is cut off where the outer ends of the two are.
std::optional<Domain> span_of(const Normal& known, const Normal& asked) {
  if (known.log != asked.log) return asked;
  const auto end = [](const Normal& normal, double side) {
    return normal.mean + (side * Axis::kNormalReach * normal.deviation);
  };
  const double low = std::min(end(known, -1), end(asked, -1));
  const double high = std::max(end(known, 1), end(asked, 1));
  const Normal wider{std::midpoint(low, high), ((high / 2) - (low / 2)) / Axis::kNormalReach,
                     known.log, known.step == asked.step ? known.step : std::nullopt};
  if (!std::isfinite(wider.deviation)) return asked;
  if (wider.deviation <= known.deviation * (1 + 1e-9) && wider.step == known.step) return {};
  return wider;
}

}  // namespace

Value answer_ask(std::string_view name, const Domain& domain, const Proposal* proposal,
                 std::int64_t seed) {
  const Axis axis(domain);
  if (proposal != nullptr) {
    if (auto value = adapt(*proposal, domain, axis)) return *std::move(value);
  }
  return axis.value_at(axis.draw(Random(seed, stream_of(name)).uniform()));
}

std::optional<Domain> widen_to_span(const Domain& known, const Domain& asked) {
  return std::visit(
      [&]<class Known, class Asked>(const Known& a, const Asked& b) -> std::optional<Domain> {
        if constexpr (std::is_same_v<Known, Asked> && !std::is_same_v<Known, Constant>) {
          return span_of(a, b);
        } else {
          return asked;
        }
      },
      with_constant_as_choice(known), with_constant_as_choice(asked));
}

}  // namespace tunemq::search
