/// The rules that read, write and describe single values: numbers, text, durations and amounts.
#pragma once

#include <cstdint>
#include <string>

#include "schemas/spec/grammar/rule.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// The upper limit of any count. The product of two counts still fits in 64 bits.
inline constexpr std::int64_t kLargestCount = 1'000'000'000;

[[nodiscard]] Rule<bool> boolean();
[[nodiscard]] Rule<std::int64_t> integer(std::int64_t least, std::int64_t most = kLargestCount);
[[nodiscard]] Rule<double> number();
[[nodiscard]] Rule<double> number_above(double bound);
[[nodiscard]] Rule<Step> step();
[[nodiscard]] Rule<std::string> text();
/// Short, not empty, and safe to print.
[[nodiscard]] Rule<std::string> name();
/// A list of words, or a line that is split into them.
[[nodiscard]] Rule<std::vector<std::string>> command();
[[nodiscard]] Rule<Seconds> duration();
[[nodiscard]] Rule<Seconds> positive_duration();

/// What a Quantity measures, which decides the values that it may have.
enum class Measure : std::uint8_t { cpus, devices, bytes, workers };

Result<double> read_amount(const Field& field, Measure measure);
/// An amount, or `{parameter}`.
[[nodiscard]] Rule<Quantity> quantity(Measure measure);

/// `27` for a whole number, else a float.
[[nodiscard]] Value integer_if_whole(double number);

}  // namespace tunemq::grammar
