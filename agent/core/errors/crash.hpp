/// Finds, in a trial's last lines, the report that a language's runtime prints when it crashes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq::agent {

using Lines = std::span<const std::string_view>;

struct Frame {
  std::string place;  ///< `path:line`
  std::string function;
  std::string source;
  bool library = false;  ///< It is not the user's code.
};

struct Exception {
  std::string type;
  std::string message;
  std::vector<Frame> frames;  ///< The outermost first.
};

struct Crash {
  Exception exception;
  std::optional<Exception> root_cause;  ///< The first exception of the chain that led to it.
  std::size_t end = 0;                  ///< The index of the line after its report.
};

/// Each finds the last report of its kind.
[[nodiscard]] std::optional<Crash> find_python_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_cpp_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_rust_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_go_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_java_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_node_crash(Lines lines);
[[nodiscard]] std::optional<Crash> find_r_crash(Lines lines);

/// The stack of the thread that met a fatal signal, from the dump of Python's faulthandler.
[[nodiscard]] std::vector<Frame> find_python_fault(Lines lines);

/// `Type: message`, or a type alone. Nothing if the line starts with no such name.
[[nodiscard]] std::optional<Exception> parse_exception(std::string_view line);

/// Adds to `message` the lines from `next` on that go on with it, and returns the line after them.
std::size_t append_message_lines(Lines lines, std::size_t next, std::string& message);

/// The index of the last line that holds `part`.
[[nodiscard]] std::optional<std::size_t> last_line_with(Lines lines, std::string_view part);

}  // namespace tunemq::agent
