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

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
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
#include <type_traits>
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
    return parse<bool>(parameter(name), name).value_or(fallback);
  }

  /// Asks for a parameter that the spec need not declare. `domain` is written as for `-p`, such as
  /// `loguniform(1e-5,0.1)`, `int(1,4)` or `adam,sgd`, or in JSON. T is a number, bool or
  /// std::string, which takes any value as `text` does. Asking again gives the same value.
  ///
  /// Throws std::invalid_argument if the domain is refused, which fails the trial. Outside tunemq,
  /// it returns the variable PARAM_name or else `fallback`, and throws if there is neither.
  template <class T = double>
  [[nodiscard]] T suggest(std::string_view name, std::string_view domain,
                          const std::optional<std::decay_t<T>>& fallback = std::nullopt) const {
    const std::optional<std::string> value =
        socket_ ? request("{\"suggest\": " + json(name) + ", \"domain\": " + json(domain) + '}',
                          "value")
                : parameter(name);
    if (value) return *parse<T>(value, name);
    if (fallback) return *fallback;
    throw std::invalid_argument("there is no value for " + std::string(name) +
                                ", as this is not a trial; run it with tunemq try or tunemq run");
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

  /// Makes the trial `pruned`, however its process ends. It should then exit.
  void prune(std::string_view reason = "") const {
    request("{\"prune\": " + json(reason) + '}', "ok");
  }

  /// Attaches a number, a bool, text or a std::vector of these to the trial's record. Throws
  /// std::invalid_argument if the attributes pass their limits, which fails the trial.
  template <class T>
  void set_attr(std::string_view name, const T& value) const {
    request("{\"attrs\": {" + json(name) + ": " + any_json(value) + "}}", "ok");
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
    if constexpr (std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (std::is_same_v<T, bool>) {
      if (*value != "true" && *value != "false") throw mismatch(name, *value);
      return *value == "true";
    } else {
      T result{};
      const char* end = value->data() + value->size();
      const auto [stop, error] = std::from_chars(value->data(), end, result);
      if (error != std::errc() || stop != end) throw mismatch(name, *value);
      return result;
    }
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

  template <class T>
  static std::string any_json(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      const std::string digits = json(static_cast<double>(value));
      return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      return json(std::string_view(value));
    } else {
      std::string items;
      for (const typename T::value_type& item : value)
        items += (items.empty() ? "" : ", ") + any_json(item);
      return '[' + items + ']';
    }
  }

  /// The text in a JSON string, and any other JSON as it is. An agent escapes only ASCII.
  static std::string unquoted(std::string_view value) {
    if (value.front() != '"') return std::string(value);
    constexpr std::string_view kLetters = "bfnrt";
    constexpr std::string_view kControls = "\b\f\n\r\t";
    std::string text;
    for (std::size_t at = 1; at + 1 < value.size(); ++at) {
      if (value[at] != '\\') {
        text += value[at];
      } else if (value[++at] == 'u') {
        text += static_cast<char>(std::stoi(std::string(value.substr(at + 1, 4)), nullptr, 16));
        at += 4;
      } else {
        const std::size_t letter = kLetters.find(value[at]);
        text += letter == std::string_view::npos ? value[at] : kControls[letter];
      }
    }
    return text;
  }

  /// Keeps the trial's other processes, which share the socket, from taking this one's answer.
  class SocketLock {
   public:
    explicit SocketLock(int socket) : socket_(socket) { set(F_WRLCK); }
    SocketLock(const SocketLock&) = delete;
    SocketLock& operator=(const SocketLock&) = delete;
    ~SocketLock() { set(F_UNLCK); }

   private:
    void set(short type) const {
      struct flock lock{};
      lock.l_type = type;
      lock.l_start = lock.l_len = 1;  // The agent's capture in Python holds byte 0 until it exits.
      while (::fcntl(socket_, F_SETLKW, &lock) != 0 && errno == EINTR) {
      }
    }

    int socket_;
  };

  /// Writes a report, and returns its verdict.
  [[nodiscard]] std::string exchange(std::string_view line) const {
    if (!socket_) {
      std::fwrite(line.data(), 1, line.size(), stdout);
      return "continue";
    }
    write(line);
    return read_line();
  }

  /// Writes a request, and returns what its answer has under `key`.
  std::string request(const std::string& line, const std::string& key) const {
    if (!socket_) return exchange(line + '\n');
    const SocketLock lock{*socket_};
    write(line + '\n');
    // A script may have left the answers to earlier lines unread, and those are passed over.
    while (true) {
      const std::string answer = read_line();
      if (auto value = member(answer, key)) return *std::move(value);
      if (const auto error = member(answer, "error")) throw std::invalid_argument(*error);
    }
  }

  /// The value of an answer such as `{"value":0.5}`, if its one key is `key`.
  static std::optional<std::string> member(std::string_view answer, const std::string& key) {
    const std::string start = "{\"" + key + "\":";
    if (answer.substr(0, start.size()) != start) return std::nullopt;
    return unquoted(answer.substr(start.size(), answer.size() - start.size() - 1));
  }

  void write(std::string_view line) const {
    while (!line.empty()) {
      line.remove_prefix(
          bytes_transferred(::send(*socket_, line.data(), line.size(), MSG_NOSIGNAL)));
    }
  }

  /// Takes nothing from the socket beyond the line's end.
  [[nodiscard]] std::string read_line() const {
    std::string line;
    while (line.empty() || line.back() != '\n') {
      std::array<char, 4096> bytes;
      const std::string_view seen{
          bytes.data(), bytes_transferred(::recv(*socket_, bytes.data(), bytes.size(), MSG_PEEK))};
      if (seen.empty()) continue;
      const std::size_t size = std::min(seen.find('\n'), seen.size() - 1) + 1;
      line.append(bytes.data(), bytes_transferred(::read(*socket_, bytes.data(), size)));
    }
    line.pop_back();
    return line;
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
