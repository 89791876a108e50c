#include "agent/core/output/report_socket.hpp"

#include <cmath>
#include <limits>

#include "agent/core/output/scan.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kQuotedBytes = 120;

std::string in_quotes(std::string_view text) { return "'" + printable(text, kQuotedBytes) + "'"; }

Failure wrong_kind(const std::string& what, std::string_view wanted, const Value& value) {
  return invalid(what + " must be " + std::string(wanted) + ", not " +
                 std::string(value.kind_name()));
}

Result<Metrics> read_metrics(const Value& value) {
  const Map* map = value.get_if<Map>();
  if (map == nullptr) return wrong_kind("metrics", "a map of names to numbers", value);
  if (map->size() > limits::kReportMetrics) {
    return invalid("it has more than " + std::to_string(limits::kReportMetrics) + " metrics");
  }
  Metrics metrics;
  for (const auto& [name, item] : *map) {
    if (name.empty() || name.size() > limits::kMetricNameBytes) {
      return invalid("a metric's name must have 1 to " + std::to_string(limits::kMetricNameBytes) +
                     " bytes");
    }
    std::optional<double> number = number_in(item);
    if (const auto* flag = item.get_if<bool>()) number = *flag ? 1 : 0;
    // JavaScript, Rust and most C++ libraries write null for a number that is not finite.
    if (item.is_null()) number = std::numeric_limits<double>::quiet_NaN();
    if (!number) return wrong_kind("the metric " + in_quotes(name), "a number", item);
    metrics[name] = *number;
  }
  return metrics;
}

Result<> read_field(const std::string& key, const Value& value, SocketReport& report) {
  if (key != "step" && key != "metrics" && key != "checkpoint" && key != "done") {
    return invalid(in_quotes(key) + " is none of step, metrics, checkpoint, done and error");
  }
  if (value.is_null()) return {};
  if (key == "step") {
    const std::optional<double> step = number_in(value);
    if (!step || !std::isfinite(*step) || *step < 0) {
      return invalid("step must be a finite number, 0 or above");
    }
    report.step = Step{*step};
  } else if (key == "metrics") {
    Result<Metrics> metrics = read_metrics(value);
    if (!metrics) return metrics.failure();
    report.metrics = *std::move(metrics);
  } else if (key == "checkpoint") {
    const auto* path = value.get_if<std::string>();
    if (path == nullptr || path->empty() || contains(*path, {"\0", 1})) {
      return invalid("checkpoint must be the path of a folder");
    }
    report.checkpoint = *path;
  } else {
    const auto* done = value.get_if<bool>();
    if (done == nullptr) return wrong_kind("done", "true or false", value);
    report.done = *done;
  }
  return {};
}

/// Lenient, since a complaint about the form would hide the trial's own error.
StatedError read_error(const Value& value) {
  const Map* map = value.get_if<Map>();
  if (map == nullptr) return {.message = format_value(value)};
  const auto text = [&](std::string_view key) {
    const Value* found = map->find(key);
    return found == nullptr || found->is_null() ? "" : format_value(*found);
  };
  return {text("type"), text("message"), text("traceback")};
}

Result<SocketMessage> read_message(std::string_view line) {
  const Result<Value> parsed = parse_python_json(line);
  if (!parsed) return invalid("it is not JSON (" + printable(parsed.failure().message, 200) + ")");
  const Map* object = parsed->get_if<Map>();
  if (object == nullptr) return wrong_kind("it", "a JSON object", *parsed);
  const Value* error = object->find("error");
  if (error != nullptr && !error->is_null() && !error->number()) {
    return SocketMessage{read_error(*error)};
  }

  SocketReport report;
  for (const auto& [key, value] : *object) {
    if (key == "error" && value.is_null()) continue;
    if (key == "error") return invalid("a metric named 'error' belongs inside metrics");
    if (const Result<> read = read_field(key, value, report); !read) return read.failure();
  }
  return SocketMessage{std::move(report)};
}

Failure bad_line(std::string_view line, const std::string& reason) {
  return invalid("bad report " + in_quotes(line) + " on TUNEMQ_FD: " + reason +
                 R"(; write one line such as {"step": 3, "metrics": {"loss": 0.31}})");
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
