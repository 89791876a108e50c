#include "agent/core/output/report_socket.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "agent/core/output/scan/python_json.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kQuotedBytes = 120;

std::string in_quotes(std::string_view text) {
  return fmt::format("'{}'", printable(text, kQuotedBytes));
}

Failure wrong_kind(std::string_view what, std::string_view wanted, const Value& value) {
  return invalid(fmt::format("{} must be {}, not {}", what, wanted, value.kind_name()));
}

Result<> read_metric(const std::string& name, const Value& value, Metrics& metrics) {
  if (name.empty() || name.size() > limits::kMetricNameBytes) {
    return invalid(
        fmt::format("a metric's name must have 1 to {} bytes", limits::kMetricNameBytes));
  }
  std::optional<double> number = number_in(value);
  if (const auto* flag = value.get_if<bool>()) number = *flag ? 1 : 0;
  // JavaScript, Rust and most C++ libraries write null for a number that is not finite.
  if (value.is_null()) number = std::numeric_limits<double>::quiet_NaN();
  if (!number) return wrong_kind("the metric " + in_quotes(name), "a number", value);
  if (metrics.size() >= limits::kReportMetrics) {
    return invalid(fmt::format("it has more than {} metrics", limits::kReportMetrics));
  }
  metrics[name] = *number;
  return {};
}

/// The user did not write a captured report, so what is wrong in one is skipped, not refused.
Result<> read_metrics(const Map& map, const std::string& prefix, SocketReport& report) {
  for (const auto& [key, value] : map) {
    const std::string name = prefix + key;
    const Map* inner = name.size() < limits::kMetricNameBytes ? value.get_if<Map>() : nullptr;
    const Result<> read = inner != nullptr ? read_metrics(*inner, name + '/', report)
                                           : read_metric(name, value, report.metrics);
    if (!read && report.source.empty()) return read.failure();
  }
  return {};
}

std::string text_at(const Map& map, std::string_view key) {
  const Value* found = map.find(key);
  return found == nullptr || found->is_null() ? "" : format_value(*found);
}

Result<> read_step(const Value& value, SocketReport& report) {
  const std::optional<double> step = number_in(value);
  if (!step || !std::isfinite(*step) || *step < 0) {
    return invalid("step must be a finite number, 0 or above");
  }
  report.step = Step{*step};
  return {};
}

Result<> read_checkpoint(const Value& value, SocketReport& report) {
  const auto* path = value.get_if<std::string>();
  if (path == nullptr || path->empty() || contains(*path, {"\0", 1})) {
    return invalid("checkpoint must be the path of a folder");
  }
  report.checkpoint = *path;
  return {};
}

Result<> read_notice(const Value& value, SocketReport& report) {
  const Map* map = value.get_if<Map>();
  if (map == nullptr || text_at(*map, "kind").empty() || text_at(*map, "text").empty()) {
    return invalid("notice must be a map with a kind and a text");
  }
  report.notice = Notice{text_at(*map, "kind"), text_at(*map, "text")};
  return {};
}

Result<> read_field(const std::string& key, const Value& value, SocketReport& report) {
  static constexpr auto kKeys =
      std::to_array<std::string_view>({"step", "metrics", "checkpoint", "done", "last", "counted",
                                       "shifted", "source", "notice", "error"});
  if (std::ranges::find(kKeys, key) == kKeys.end()) {
    return invalid(fmt::format("{} is none of {}", in_quotes(key), fmt::join(kKeys, ", ")));
  }
  if (value.is_null()) return {};
  if (key == "step") return read_step(value, report);
  if (key == "checkpoint") return read_checkpoint(value, report);
  if (key == "notice") return read_notice(value, report);
  if (key == "error") return invalid("a metric named 'error' belongs inside metrics");
  if (key == "metrics") {
    const Map* map = value.get_if<Map>();
    if (map == nullptr) return wrong_kind(key, "a map of names to numbers", value);
    return read_metrics(*map, "", report);
  }
  if (key == "source") {
    if (value.get_if<std::string>() == nullptr) return wrong_kind(key, "text", value);
    return {};
  }
  const auto* flag = value.get_if<bool>();
  if (flag == nullptr) return wrong_kind(key, "true or false", value);
  if (key == "done") report.done = *flag;
  if (key == "last") report.last = *flag;
  if (key == "counted") report.counted = *flag;
  if (key == "shifted") report.shifted = *flag;
  return {};
}

/// It accepts any form, since a complaint about the form would hide the trial's own error.
StatedError read_error(const Value& value) {
  const Map* map = value.get_if<Map>();
  if (map == nullptr) return {.message = format_value(value)};
  return {text_at(*map, "type"), text_at(*map, "message"), text_at(*map, "traceback")};
}

Result<SocketMessage> read_message(std::string_view line) {
  const Result<Value> parsed = parse_python_json(line);
  if (!parsed) {
    return invalid(fmt::format("it is not JSON ({})", printable(parsed.failure().message, 200)));
  }
  const Map* object = parsed->get_if<Map>();
  if (object == nullptr) return wrong_kind("it", "a JSON object", *parsed);
  const Value* error = object->find("error");
  if (error != nullptr && !error->is_null() && !error->number()) {
    return SocketMessage{read_error(*error)};
  }

  SocketReport report{.source = text_at(*object, "source")};
  for (const auto& [key, value] : *object) {
    if (const Result<> read = read_field(key, value, report); !read) return read.failure();
  }
  return SocketMessage{std::move(report)};
}

Failure bad_line(std::string_view line, const std::string& reason) {
  return invalid(fmt::format("bad report {} on TUNEMQ_FD: {}; write one line such as {}",
                             in_quotes(line), reason, R"({"step": 3, "metrics": {"loss": 0.31}})"));
}

}  // namespace

Result<SocketMessage> parse_socket_line(std::string_view line) {
  Result<SocketMessage> message = read_message(line);
  if (!message) return bad_line(trim(line), message.failure().message);
  return message;
}

std::vector<Result<SocketMessage>> SocketReader::feed(std::string_view bytes) {
  std::vector<Result<SocketMessage>> messages;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(part.size());
    if (!skipping_) line_ += part.substr(0, limits::kReportBytes + 1 - line_.size());
    if (line_.size() > limits::kReportBytes) {
      messages.emplace_back(
          bad_line(line_, "it is longer than " + format_size(limits::kReportBytes)));
      line_.clear();
      skipping_ = true;
    }
    if (!consume(bytes, "\n")) break;
    if (!trim(line_).empty()) messages.push_back(parse_socket_line(line_));
    line_.clear();
    skipping_ = false;
  }
  return messages;
}

}  // namespace tunemq::agent
