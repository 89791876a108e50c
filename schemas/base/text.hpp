/// Formats values, durations and sizes as text, for people and for command lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "units.hpp"
#include "value.hpp"

namespace tunemq {

/// The shortest form that reads back exactly and still looks like a float: `1.0`, `1e-05`, `nan`.
[[nodiscard]] std::string format_float(double number);
/// Six significant digits at most, and no `.0`: `27`, `0.333333`.
[[nodiscard]] std::string format_number(double number);
/// Text as it is; anything else as JSON.
[[nodiscard]] std::string format_value(const Value& value);
/// `500ms`, `2.5s`, `10m`, `1h30m`.
[[nodiscard]] std::string format_duration(Seconds duration);
/// `512B`, `100MiB`, `1.5GiB`.
[[nodiscard]] std::string format_size(std::int64_t bytes);
/// A count and its noun, in the plural where needed: `1 trial`, `3 trials`.
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// The parts between separators, empty ones too. `std::views::split` gives no views before GCC 12.
[[nodiscard]] std::vector<std::string_view> split_text(std::string_view text, char separator);
/// Reads text that is exactly one decimal integer. Leading zeros do not make it octal.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

}  // namespace tunemq
