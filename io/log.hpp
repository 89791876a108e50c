/// The log of a broker or an agent: lines on stderr, from any thread.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tunemq::io {

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };
constexpr auto enum_names(LogLevel /*tag*/) {
  return std::to_array<std::string_view>({"debug", "info", "warning", "error", "off"});
}

enum class LogFormat : std::uint8_t {
  text,  ///< `2025-01-31 12:00:00.000 info: ...`, with control characters escaped.
  json,  ///< One object a line, with `time`, `level` and `message`.
};
constexpr auto enum_names(LogFormat /*tag*/) {
  return std::to_array<std::string_view>({"text", "json"});
}

/// Lines below `level` are dropped. Until this is called: `info`, as text.
void configure_log(LogLevel level, LogFormat format = LogFormat::text);

void log_debug(std::string_view message);
void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

}  // namespace tunemq::io
