#include "broker/blobs/s3_bucket.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <thread>

#include "io/files/hash.hpp"
#include "io/process/process.hpp"

namespace tunemq::broker {
namespace {

using namespace std::chrono_literals;

/// Short, since the client behind a request tries again too, for as long as it cares to.
constexpr std::array kRetryPauses{100ms, 400ms, 1600ms};

std::string variable(const char* name, const std::string& otherwise = "") {
  return io::environment_variable(name).value_or(otherwise);
}

/// As the signature wants it. Before 8.3, libcurl signs a URL just as it is written.
std::string encoded(std::string_view text, std::string_view plain) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code < 0x80 && std::isalnum(code) != 0) || plain.find(letter) != std::string_view::npos) {
      result += letter;
    } else {
      result += {'%', kDigits[code / 16], kDigits[code % 16]};
    }
  }
  return result;
}

Result<std::string> url_of(const std::string& bucket, const std::string& region) {
  std::string endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL"));
  if (endpoint.empty()) {
    // Amazon's certificate does not cover a name with dots as part of the host.
    const std::string host = "s3." + region + ".amazonaws.com";
    if (bucket.find('.') == std::string::npos) return "https://" + bucket + "." + host;
    endpoint = "https://" + host;
  }
  if (!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) {
    return invalid("AWS_ENDPOINT_URL must start with http:// or https://, got '" + endpoint + "'");
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint + "/" + bucket;
}

}  // namespace

Result<S3Bucket> S3Bucket::open(const std::string& name) {
  const std::string region = variable("AWS_REGION", variable("AWS_DEFAULT_REGION", "us-east-1"));
  HttpClient::Options options{.signing = "aws:amz:" + region + ":s3",
                              .user = variable("AWS_ACCESS_KEY_ID"),
                              .password = variable("AWS_SECRET_ACCESS_KEY"),
                              .authorities = variable("AWS_CA_BUNDLE")};
  if (options.user.empty() || options.password.empty()) {
    return invalid("s3://" + name + " needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to be set");
  }
  auto url = url_of(name, region);
  if (!url) return url.failure();
  auto http = HttpClient::open(std::move(options));
  if (!http) return http.failure();
  return S3Bucket{name, *std::move(url), variable("AWS_SESSION_TOKEN"), *std::move(http)};
}

Result<HttpResponse> S3Bucket::send(const S3Request& request) const {
  HttpRequest http{request.method, url_ + "/" + encoded(request.object, "-_.~/"), request.headers,
                   request.body};
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    http.url += std::exchange(separator, '&') + name + "=" + encoded(value, "-_.~");
  }
  http.headers.emplace_back("Content-Type: application/octet-stream");
  http.headers.push_back("x-amz-content-sha256: " + io::sha256(request.body));
  if (!token_.empty()) http.headers.push_back("x-amz-security-token: " + token_);

  Result<HttpResponse> response = interpret(http_.send(http), request);
  for (const auto pause : kRetryPauses) {
    if (response || response.failure().code != FailureCode::unreachable) break;
    std::this_thread::sleep_for(pause);
    response = interpret(http_.send(http), request);
  }
  return response;
}

Result<HttpResponse> S3Bucket::interpret(Result<HttpResponse> response,
                                         const S3Request& request) const {
  const std::string subject = "s3://" + name_ + "/" + request.object;
  if (!response) {
    return Failure{response.failure().code,
                   "the broker cannot reach " + subject + ": " + response.failure().message};
  }
  const int status = response->status;
  // A copy or the end of an upload can fail after its status line has said 200.
  const bool failed_late =
      request.method != "GET" && !xml_elements(response->body, "Error").empty();
  if (status / 100 == 2 && !failed_late) return response;
  if (status == 416) return HttpResponse{.status = status};

  const std::string code = xml_text(response->body, "Code");
  Failure failure{FailureCode::system, subject + " answers the broker's " + request.method +
                                           " with " + std::to_string(status) + " " + code + ": " +
                                           xml_text(response->body, "Message")};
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

std::vector<std::string_view> xml_elements(std::string_view xml, const std::string& tag) {
  const std::string opening = "<" + tag + ">";
  const std::string closing = "</" + tag + ">";
  std::vector<std::string_view> elements;
  for (std::size_t start = 0; (start = xml.find(opening, start)) != std::string_view::npos;) {
    start += opening.size();
    const std::size_t end = xml.find(closing, start);
    if (end == std::string_view::npos) break;
    elements.push_back(xml.substr(start, end - start));
  }
  return elements;
}

std::string xml_text(std::string_view xml, const std::string& tag) {
  using Entity = std::pair<std::string_view, char>;
  constexpr std::array kEntities{
      Entity{"&amp;", '&'}, Entity{"&lt;", '<'},    Entity{"&gt;", '>'},  Entity{"&quot;", '"'},
      Entity{"&#34;", '"'}, Entity{"&apos;", '\''}, Entity{"&#39;", '\''}};
  const auto elements = xml_elements(xml, tag);
  std::string text;
  for (std::string_view rest = elements.empty() ? "" : elements.front(); !rest.empty();) {
    const auto* entity = std::ranges::find_if(
        kEntities, [&](const Entity& known) { return rest.starts_with(known.first); });
    const bool escaped = entity != kEntities.end();
    text += escaped ? entity->second : rest.front();
    rest.remove_prefix(escaped ? entity->first.size() : 1);
  }
  return text;
}

}  // namespace tunemq::broker
