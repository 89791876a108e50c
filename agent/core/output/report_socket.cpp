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
constexpr std::size_t kReasonBytes = 1000;

/// The key by which a line is a TrialRequest, and a right line of that kind.
struct RequestKind {
  std::string_view key;
  std::string_view example;
};
constexpr auto kRequestKinds = std::to_array<RequestKind>({
    {"suggest", R"({"suggest": "lr", "domain": {"loguniform": [1e-5, 0.1]}})"},
    {"attrs", R"({"attrs": {"note": "text"}})"},
    {"prune", R"({"prune": "reason"})"},
});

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

Result<TrialRequest> read_request(const Map& object, std::string_view kind) {
  for (const auto& [key, value] : object) {
    if (key != kind && (kind != "suggest" || key != "domain")) {
      return invalid(fmt::format("{} has no meaning beside {}", in_quotes(key), kind));
    }
  }
  const Value& value = object.at(kind);
  const auto* text = value.get_if<std::string>();
  if (kind == "attrs") {
    const Map* attrs = value.get_if<Map>();
    if (attrs == nullptr) return wrong_kind(kind, "a map of names to values", value);
    return TrialRequest{AttrsRequest{*attrs}};
  }
  if (kind == "prune") {
    if (text == nullptr && value != Value(true)) return wrong_kind(kind, "text or true", value);
    return TrialRequest{PruneRequest{text == nullptr ? "" : printable(*text, kReasonBytes)}};
  }
  if (text == nullptr) return wrong_kind(kind, "the name of a parameter", value);
  if (!object.contains("domain")) return invalid("it has no domain");
  return TrialRequest{SuggestRequest{*text, object.at("domain")}};
}

Result<SocketMessage> read_report_or_error(const Map& object) {
  const Value* error = object.find("error");
  if (error != nullptr && !error->is_null() && !error->number()) {
    return SocketMessage{read_error(*error)};
  }
  SocketReport report{.source = text_at(object, "source")};
  for (const auto& [key, value] : object) {
    if (const Result<> read = read_field(key, value, report); !read) return read.failure();
  }
  return SocketMessage{std::move(report)};
}

/// The kind of request that a line which cannot be parsed is meant as, by its first key.
const RequestKind* guess_request_kind(std::string_view line) {
  line = trim_start(line);
  if (!consume(line, "{")) return nullptr;
  for (const RequestKind& kind : kRequestKinds) {
    if (trim_start(line).starts_with(fmt::format("\"{}\"", kind.key))) return &kind;
  }
  return nullptr;
}

/// `kind` is null unless the line is meant as a request.
Result<SocketMessage> refuse_line(std::string_view line, const RequestKind* kind,
                                  const std::string& reason) {
  Failure failure = invalid(
      fmt::format("bad {} {} on TUNEMQ_FD: {}; write one line such as {}",
                  kind == nullptr ? "report" : "line", in_quotes(trim(line)), reason,
                  kind == nullptr ? R"({"step": 3, "metrics": {"loss": 0.31}})" : kind->example));
  if (kind == nullptr) return failure;
  return SocketMessage{TrialRequest{std::move(failure)}};
}

}  // namespace

Result<SocketMessage> parse_socket_line(std::string_view line) {
  const Result<Value> parsed = parse_python_json(line);
  if (!parsed) {
    return refuse_line(
        line, guess_request_kind(line),
        fmt::format("it is not JSON ({})", printable(parsed.failure().message, 200)));
  }
  const Map* object = parsed->get_if<Map>();
  if (object == nullptr) {
    return refuse_line(line, nullptr, wrong_kind("it", "a JSON object", *parsed).message);
  }
  for (const RequestKind& kind : kRequestKinds) {
    if (!object->contains(kind.key)) continue;
    Result<TrialRequest> request = read_request(*object, kind.key);
    if (!request) return refuse_line(line, &kind, request.failure().message);
    return SocketMessage{*std::move(request)};
  }
  Result<SocketMessage> message = read_report_or_error(*object);
  if (!message) return refuse_line(line, nullptr, message.failure().message);
  return message;
}

std::vector<Result<SocketMessage>> SocketReader::feed(std::string_view bytes) {
  std::vector<Result<SocketMessage>> messages;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(part.size());
    if (!skipping_) line_ += part.substr(0, limits::kReportBytes + 1 - line_.size());
    if (line_.size() > limits::kReportBytes) {
      messages.push_back(refuse_line(line_, guess_request_kind(line_),
                                     "it is longer than " + format_size(limits::kReportBytes)));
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
