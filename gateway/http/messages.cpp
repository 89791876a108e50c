#include "gateway/http/messages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/net/percent_encoding.hpp"
#include "schemas/base/enums.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::gateway {
namespace {

/// Removes the text up to the first `separator`, and that too, and returns the text.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

HttpStatus status_of(FailureCode code) {
  switch (code) {
    case FailureCode::invalid:
      return HttpStatus::bad_request;
    case FailureCode::not_found:
      return HttpStatus::not_found;
    case FailureCode::conflict:
      return HttpStatus::conflict;
    case FailureCode::unreachable:
      return HttpStatus::unavailable;
    case FailureCode::denied:
      return HttpStatus::forbidden;
    case FailureCode::system:
      break;
  }
  return HttpStatus::internal_error;
}

}  // namespace

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<std::int64_t> Request::number(const std::string& name) const {
  const auto found = query.find(name);
  if (found == query.end()) return std::nullopt;
  return whole_number(name, found->second);
}

Result<> parse_target(Request& request) {
  const Failure bad_escape = invalid("the URL has a % without two hex digits; write it as %25");
  std::string_view query = request.target;
  std::string_view path = take_until(query, '?');
  if (!path.starts_with('/')) return invalid("the request's path must start with /");
  for (path.remove_prefix(1); !path.empty();) {
    auto segment = io::percent_decode(take_until(path, '/'));
    if (!segment) return bad_escape;
    request.path.push_back(*std::move(segment));
  }
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    const auto name = io::percent_decode(take_until(pair, '='));
    const auto value = io::percent_decode(pair);
    if (!name || !value) return bad_escape;
    if (!name->empty()) request.query[*name] = *value;
  }
  return {};
}

std::int64_t whole_number(std::string_view what, std::string_view text) {
  if (const auto number = parse_integer(text); number && *number >= 0) return *number;
  throw InvalidError(fmt::format("{} must be a whole number from 0, got '{}'", what, text));
}

Response json_response(const Value& value, HttpStatus status) {
  return {status, "application/json", to_json(value) + "\n"};
}

Response download_response(const std::string& content_type, std::string_view name,
                           std::function<void(const BodyWriter&)> stream) {
  const std::string disposition = "attachment; filename*=UTF-8''" + io::percent_encode(name);
  return {.content_type = content_type,
          .headers = {{"Content-Disposition", disposition}},
          .stream = std::move(stream)};
}

Response error_response(HttpStatus status, const Failure& failure) {
  const Map error{{"code", name_of(failure.code)}, {"message", failure.message}};
  return json_response(Map{{"error", error}}, status);
}

Response error_response(const Failure& failure) {
  return error_response(status_of(failure.code), failure);
}

}  // namespace tunemq::gateway
