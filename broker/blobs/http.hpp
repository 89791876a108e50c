/// HTTP with AWS's request signing, through libcurl. The library is loaded on first use: with its
/// TLS stack, it would otherwise add to the start and the memory of every tunemq process.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::broker {

struct HttpRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;  ///< `Name: value`.
  std::string_view body;
};

struct HttpResponse {
  int status = 0;
  std::string body;
  std::string etag;
};

/// Keeps connections open between requests. Any number of threads may share it.
class HttpClient {
 public:
  struct Options {
    std::string signing;  ///< `aws:amz:REGION:SERVICE`.
    std::string user;
    std::string password;
    std::string authorities;  ///< A file of certificates; empty for the system's.
  };

  static Result<HttpClient> open(Options options);
  HttpClient(HttpClient&& other) noexcept;
  ~HttpClient();

  /// Any status is a response. A server that gives none is `unreachable`.
  Result<HttpResponse> send(const HttpRequest& request) const;

 private:
  struct State;
  explicit HttpClient(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::broker
