#include "broker/blobs/s3/s3_bucket.hpp"

#include <fmt/format.h>

#include <array>
#include <pugixml.hpp>
#include <thread>

#include "io/files/hash.hpp"
#include "io/net/certificates.hpp"
#include "io/net/percent_encoding.hpp"
#include "io/process/process.hpp"

namespace tunemq::broker {
namespace {

using namespace std::chrono_literals;

/// These are few and short, because the agent or client that made the request retries as well.
constexpr std::array kRetryPauses{100ms, 400ms, 1600ms};

std::string variable(const char* name, const std::string& otherwise = "") {
  return io::environment_variable(name).value_or(otherwise);
}

Result<std::string> bucket_url(const std::string& bucket, const std::string& region) {
  std::string endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL"));
  if (endpoint.empty()) {
    // Amazon's certificate does not cover a name with dots as part of the host.
    const std::string host = fmt::format("s3.{}.amazonaws.com", region);
    if (bucket.find('.') == std::string::npos) return fmt::format("https://{}.{}", bucket, host);
    endpoint = "https://" + host;
  }
  if (!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) {
    return invalid(
        fmt::format("AWS_ENDPOINT_URL must start with http:// or https://, got '{}'", endpoint));
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint + "/" + bucket;
}

}  // namespace

Result<S3Bucket> S3Bucket::open(const std::string& name) {
  const std::string region = variable("AWS_REGION", variable("AWS_DEFAULT_REGION", "us-east-1"));
  HttpClient::Options options{.signing = fmt::format("aws:amz:{}:s3", region),
                              .user = variable("AWS_ACCESS_KEY_ID"),
                              .password = variable("AWS_SECRET_ACCESS_KEY"),
                              .ca_file = variable("AWS_CA_BUNDLE", io::system_ca_file())};
  if (options.user.empty() || options.password.empty()) {
    return invalid(
        fmt::format("s3://{} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to be set", name));
  }
  auto url = bucket_url(name, region);
  if (!url) return url.failure();
  auto http = HttpClient::open(std::move(options));
  if (!http) return http.failure();
  return S3Bucket{name, *std::move(url), variable("AWS_SESSION_TOKEN"), *std::move(http)};
}

Result<HttpResponse> S3Bucket::send(const S3Request& request) const {
  // Before 8.3, libcurl signs a URL just as it is written. So it must already have the form that
  // the signature wants: everything escaped, and the query sorted by name.
  HttpRequest http{request.method, url_ + "/" + io::percent_encode(request.object, "/"),
                   request.headers, request.body};
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    http.url +=
        fmt::format("{}{}={}", std::exchange(separator, '&'), name, io::percent_encode(value));
  }
  http.headers.emplace_back("Content-Type: application/octet-stream");
  http.headers.push_back("x-amz-content-sha256: " + io::sha256(request.body));
  if (!token_.empty()) http.headers.push_back("x-amz-security-token: " + token_);

  Result<HttpResponse> response = check_status(http_.send(http), request);
  for (const auto pause : kRetryPauses) {
    if (response || response.failure().code != FailureCode::unreachable) break;
    std::this_thread::sleep_for(pause);
    response = check_status(http_.send(http), request);
  }
  return response;
}

Result<HttpResponse> S3Bucket::check_status(Result<HttpResponse> response,
                                            const S3Request& request) const {
  const std::string subject = fmt::format("s3://{}/{}", name_, request.object);
  if (!response) {
    return Failure{response.failure().code, fmt::format("the broker cannot reach {}: {}", subject,
                                                        response.failure().message)};
  }
  const int status = response->status;
  if (status / 100 == 2 && request.method == "GET") return response;
  if (status == 416) return HttpResponse{.status = status};

  // A proxy's error page may be no XML. The status alone then says what went wrong.
  pugi::xml_document body;
  body.load_buffer(response->body.data(), response->body.size());
  const pugi::xml_node error = body.child("Error");
  // A copy or the end of an upload can still fail after its status line has said 200.
  if (status / 100 == 2 && error.empty()) return response;

  const std::string code = error.child_value("Code");
  Failure failure{FailureCode::system,
                  fmt::format("{} answers the broker's {} with {} {}: {}", subject, request.method,
                              status, code, error.child_value("Message"))};
  if (code == "NoSuchKey") {
    failure.code = FailureCode::not_found;
  } else if (status == 401 || status == 403) {
    failure.code = FailureCode::denied;
    failure.message += " (check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)";
  } else if (status / 100 == 3) {
    failure.message += " (check AWS_REGION)";
  } else if (status >= 500 || status == 408 || status == 429 || status / 100 == 2 ||
             code == "RequestTimeout") {
    failure.code = FailureCode::unreachable;
  }
  return failure;
}

}  // namespace tunemq::broker
