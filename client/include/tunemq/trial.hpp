/// For a trial written in C++17 or later. It needs no library, and no other part of tunemq.
///
///     tunemq::Trial trial;
///     const double rate = trial.number("rate", 0.01);
///     for (int epoch = 1; epoch <= 27; ++epoch) {
///       if (!trial.report(epoch, {{"loss", train_one_epoch(rate)}})) break;
///     }
///
/// Outside tunemq, parameters have their defaults and reports are printed.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace tunemq {

/// Use it from one thread at a time.
class Trial {
 public:
  using Metrics = std::vector<std::pair<std::string, double>>;

  /// These four return a parameter, or `fallback` if it is absent or inactive. `text` gives a list
  /// or a map as JSON. The others throw std::invalid_argument for a value of another type.
  [[nodiscard]] std::string text(std::string_view name, std::string_view fallback = "") const {
    return parameter(name).value_or(std::string(fallback));
  }
  [[nodiscard]] double number(std::string_view name, double fallback) const {
    return parse<double>(parameter(name), name).value_or(fallback);
  }
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback) const {
    return parse<std::int64_t>(parameter(name), name).value_or(fallback);
  }
  [[nodiscard]] bool flag(std::string_view name, bool fallback) const {
    const auto value = parameter(name);
    if (value && *value != "true" && *value != "false") throw mismatch(name, *value);
    return value ? *value == "true" : fallback;
  }

  [[nodiscard]] std::int64_t seed() const {
    return parse_variable<std::int64_t>("TUNEMQ_SEED").value_or(0);
  }
  /// What is left in this folder becomes the trial's artifacts.
  [[nodiscard]] std::string folder() const { return variable("TUNEMQ_TRIAL_DIR").value_or("."); }
  /// The step to train up to.
  [[nodiscard]] std::optional<double> budget() const {
    return parse_variable<double>("TUNEMQ_BUDGET");
  }
  /// The folder to resume from.
  [[nodiscard]] std::optional<std::string> checkpoint() const {
    return variable("TUNEMQ_CHECKPOINT");
  }

  /// Reports metrics, and returns whether to go on. On false the trial is stopped or paused, and
  /// should exit with status 0. `checkpoint` names a folder, which is copied before this returns.
  /// Throws std::system_error if the agent is gone.
  bool report(double step, const Metrics& metrics, std::string_view checkpoint = "") const {
    std::string line = "{\"step\": " + json(step) + ", \"metrics\": " + json(metrics);
    if (!checkpoint.empty()) line += ", \"checkpoint\": " + json(checkpoint);
    return exchange(line + "}\n") == "continue";
  }

  /// The final result. The trial is then complete, however its process ends.
  void finish(const Metrics& metrics = {}) const {
    static_cast<void>(exchange("{\"metrics\": " + json(metrics) + ", \"done\": true}\n"));
  }

 private:
  static std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
  }

  static std::optional<std::string> parameter(std::string_view name) {
    std::string spelled = "PARAM_";
    for (const char c : name) {
      const bool kept = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
      const bool within_character = (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
      if (!within_character) spelled += kept ? c : '_';
    }
    return variable(spelled);
  }

  static std::invalid_argument mismatch(std::string_view name, const std::string& value) {
    return std::invalid_argument(std::string(name) + " is '" + value +
                                 "', not of the type asked for");
  }

  /// Uses from_chars, so that the locale has no effect.
  template <class T>
  static std::optional<T> parse(const std::optional<std::string>& value, std::string_view name) {
    if (!value) return std::nullopt;
    T result{};
    const char* end = value->data() + value->size();
    const auto [stop, error] = std::from_chars(value->data(), end, result);
    if (error != std::errc() || stop != end) throw mismatch(name, *value);
    return result;
  }

  template <class T>
  static std::optional<T> parse_variable(const char* name) {
    return parse<T>(variable(name), name);
  }

  static std::string json(double value) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  }

  static std::string json(std::string_view value) {
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string quoted = "\"";
    for (const char c : value) {
      const auto code = static_cast<unsigned char>(c);
      if (code < ' ' || c == '"' || c == '\\') {
        quoted.append("\\u00").append({kHex[code / 16], kHex[code % 16]});
      } else {
        quoted += c;
      }
    }
    return quoted + '"';
  }

  static std::string json(const Metrics& metrics) {
    std::string members;
    for (const auto& [name, value] : metrics) {
      members += (members.empty() ? "" : ", ") + json(name) + ": " + json(value);
    }
    return '{' + members + '}';
  }

  /// Writes one line, and reads one back.
  [[nodiscard]] std::string exchange(std::string_view line) const {
    if (!socket_) {
      std::fwrite(line.data(), 1, line.size(), stdout);
      return "continue";
    }
    while (!line.empty()) {
      line.remove_prefix(
          bytes_transferred(::send(*socket_, line.data(), line.size(), MSG_NOSIGNAL)));
    }
    std::string answer;
    while (answer.empty() || answer.back() != '\n') {
      std::array<char, 16> bytes{};
      answer.append(bytes.data(), bytes_transferred(::read(*socket_, bytes.data(), bytes.size())));
    }
    answer.pop_back();
    return answer;
  }

  static std::size_t bytes_transferred(ssize_t count) {
    if (count > 0) return static_cast<std::size_t>(count);
    if (count < 0 && errno == EINTR) return 0;
    throw std::system_error(count == 0 ? EPIPE : errno, std::generic_category(), "tunemq report");
  }

  /// A child process may inherit the variable but not the socket, and then prints its reports.
  static std::optional<int> find_socket() {
    const auto descriptor = parse_variable<int>("TUNEMQ_FD");
    struct stat status{};
    if (!descriptor || ::fstat(*descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) return {};
    // Agents of 0.1.0 give no inode.
    const auto inode = parse_variable<ino_t>("TUNEMQ_FD_INODE").value_or(status.st_ino);
    return inode == status.st_ino ? descriptor : std::nullopt;
  }

  std::optional<int> socket_ = find_socket();
};

}  // namespace tunemq
