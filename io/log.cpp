#include "io/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

#include "schemas/codec/json.hpp"

namespace tunemq::io {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%d %H:%M:%S.%e %l: %v";
constexpr const char* kJsonPattern = R"({"time":%E.%e,"level":"%l","message":%v})";
constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                             spdlog::level::err, spdlog::level::off};

struct Log {
  Log() { logger.set_pattern(kTextPattern); }

  spdlog::logger logger{"tunemq", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<LogFormat> format = LogFormat::text;
};

Log& the_log() {
  static Log log;
  return log;
}

/// Messages quote names and errors from users, which must not forge lines or drive the terminal.
std::string escaped(std::string_view message) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char letter : message) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      text += "\n    ";
    } else if ((code < 0x20 && letter != '\t') || code == 0x7f) {
      text += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    } else {
      text += letter;
    }
  }
  return text;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  Log& log = the_log();
  if (!log.logger.should_log(level)) return;
  const std::string text = log.format == LogFormat::json ? to_json(message) : escaped(message);
  log.logger.log(spdlog::source_loc{}, level, spdlog::string_view_t(text));
}

}  // namespace

void configure_log(LogLevel level, LogFormat format) {
  Log& log = the_log();
  log.format = format;
  log.logger.set_pattern(format == LogFormat::json ? kJsonPattern : kTextPattern);
  log.logger.set_level(kLevels.at(static_cast<std::size_t>(level)));
}

void log_debug(std::string_view message) { write(spdlog::level::debug, message); }
void log_info(std::string_view message) { write(spdlog::level::info, message); }
void log_warning(std::string_view message) { write(spdlog::level::warn, message); }
void log_error(std::string_view message) { write(spdlog::level::err, message); }

}  // namespace tunemq::io
