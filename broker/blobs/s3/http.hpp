/// An HTTP client that signs requests as AWS wants, for S3Bucket. It loads libcurl on first use.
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
    std::string ca_file;  ///< The authorities to trust. If it is empty, libcurl chooses.
  };

  static Result<HttpClient> open(Options options);
  HttpClient(HttpClient&& other) noexcept;
  ~HttpClient();

  /// A response with any status is a success. If none arrives, the failure is `unreachable`.
  Result<HttpResponse> send(const HttpRequest& request) const;

 private:
  struct State;
  explicit HttpClient(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::broker
