/// Requests and responses as handlers see them, with no socket and no HTTP library.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::gateway {

enum class HttpStatus : std::uint16_t {
  ok = 200,
  no_content = 204,
  see_other = 303,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  conflict = 409,
  internal_error = 500,
  unavailable = 503,
};

struct Request {
  std::string method;
  std::string target;             ///< As it was sent.
  std::vector<std::string> path;  ///< Its segments, decoded.
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< By lower-case name.

  /// Empty if it is absent.
  [[nodiscard]] std::string header(const std::string& name) const;
  /// A query parameter that must be a whole number. Throws InvalidError.
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name) const;
  /// A query parameter that is 1 for yes, and 0 or absent for no. Throws InvalidError.
  [[nodiscard]] bool flag(const std::string& name) const { return number(name).value_or(0) != 0; }
};

/// Fills in `path` and `query` from `target`.
Result<> parse_target(Request& request);

/// Throws InvalidError, which names `what`, unless `text` is an integer from 0.
[[nodiscard]] std::int64_t whole_number(std::string_view what, std::string_view text);

/// Sends the next part of a body, which may be empty. False once its reader has gone, or the
/// server stops.
using BodyWriter = std::function<bool(std::string_view)>;

struct Response {
  HttpStatus status = HttpStatus::ok;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
  /// In place of `body`. If it throws, the reader sees a body that was cut short.
  std::function<void(const BodyWriter&)> stream;
};

inline constexpr const char* kPlainText = "text/plain; charset=utf-8";

[[nodiscard]] Response json_response(const Value& value, HttpStatus status = HttpStatus::ok);
/// A file for the browser to save under `name`.
[[nodiscard]] Response download_response(const std::string& content_type, std::string_view name,
                                         std::function<void(const BodyWriter&)> stream);
/// `{"error": {"code": ..., "message": ...}}`.
[[nodiscard]] Response error_response(HttpStatus status, const Failure& failure);
/// An error response with the HTTP status that fits the failure's code.
[[nodiscard]] Response error_response(const Failure& failure);

}  // namespace tunemq::gateway
