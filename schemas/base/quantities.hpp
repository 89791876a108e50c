/// Reads and writes durations and sizes with their units, as in specs and on command lines.
#pragma once

#include <cstdint>

#include "result.hpp"
#include "units.hpp"
#include "value.hpp"

namespace tunemq {

/// `500ms`, `90s`, `10m`, `1h30m`, `1d`, or seconds as a number or as text. Never negative.
Result<Seconds> parse_duration(const Value& value);

/// `512MiB` and `2G` count in powers of 1024, `2GB` in powers of 1000; a bare number is bytes.
Result<std::int64_t> parse_size(const Value& value);

/// Writes it in the largest unit that parse_duration reads back exactly.
[[nodiscard]] Value write_duration(Seconds duration);

/// Writes it in the largest unit that parse_size reads back exactly.
[[nodiscard]] Value write_size(std::int64_t bytes);

}  // namespace tunemq
