#include "broker/blobs/s3/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <strings.h>

#include <array>
#include <mutex>

#include "io/shared_library.hpp"

namespace tunemq::broker {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kStallSeconds = 60;
/// 7.88.0, the oldest libcurl whose signing of S3 requests tunemq is tested with.
constexpr unsigned kOldestCurl = 0x075800;
/// CURLOPT_AWS_SIGV4, which headers from before libcurl 7.75 lack.
constexpr auto kSigningOption = static_cast<CURLoption>(CURLOPTTYPE_OBJECTPOINT + 305);
/// This is far more than any range or listing that the store asks for.
constexpr std::size_t kLargestResponse = std::size_t{64} << 20U;

/// The functions of libcurl that are used.
struct Curl {
  decltype(&curl_version_info) version = nullptr;
  decltype(&curl_global_init) global_init = nullptr;
  decltype(&curl_easy_init) init = nullptr;
  decltype(&curl_easy_cleanup) cleanup = nullptr;
  decltype(&curl_easy_reset) reset = nullptr;
  decltype(&curl_easy_setopt) set = nullptr;
  decltype(&curl_easy_perform) perform = nullptr;
  decltype(&curl_easy_getinfo) info = nullptr;
  decltype(&curl_easy_strerror) describe = nullptr;
  decltype(&curl_slist_append) append = nullptr;
  decltype(&curl_slist_free_all) free_list = nullptr;
};

Result<Curl> load_curl() {
  io::SharedLibrary library{"libcurl.so.4"};
  Curl curl;
  library.find(curl.version, "curl_version_info");
  library.find(curl.global_init, "curl_global_init");
  library.find(curl.init, "curl_easy_init");
  library.find(curl.cleanup, "curl_easy_cleanup");
  library.find(curl.reset, "curl_easy_reset");
  library.find(curl.set, "curl_easy_setopt");
  library.find(curl.perform, "curl_easy_perform");
  library.find(curl.info, "curl_easy_getinfo");
  library.find(curl.describe, "curl_easy_strerror");
  library.find(curl.append, "curl_slist_append");
  library.find(curl.free_list, "curl_slist_free_all");

  const auto* found = library.is_complete() ? curl.version(CURLVERSION_FIRST) : nullptr;
  if (found == nullptr || found->version_num < kOldestCurl) {
    return Failure{
        FailureCode::system,
        fmt::format("S3 needs libcurl 7.88 or later, and this system has {}; install it, "
                    "or use tunemq's wheel or tarball, which bring their own",
                    found == nullptr ? "none" : found->version)};
  }
  if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    return Failure{FailureCode::system, "libcurl cannot initialise itself"};
  }
  return curl;
}

/// libcurl calls this with each line of a response's header.
std::size_t collect_etag(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
  constexpr std::string_view kName = "ETag:";
  constexpr std::string_view kBlanks = " \t\r\n";
  if (size > kName.size() && ::strncasecmp(bytes, kName.data(), kName.size()) == 0) {
    auto& etag = *static_cast<std::string*>(target);
    etag.assign(bytes + kName.size(), size - kName.size());
    etag.erase(etag.find_last_not_of(kBlanks) + 1);
    etag.erase(0, etag.find_first_not_of(kBlanks));
  }
  return size;
}

/// libcurl calls this with each piece of a response's body.
std::size_t collect_body(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size > kLargestResponse) return 0;
  body.append(bytes, size);
  return size;
}

}  // namespace

struct HttpClient::State {
  using Handle = std::unique_ptr<CURL, decltype(Curl::cleanup)>;

  Handle borrow() {
    const std::scoped_lock lock{mutex};
    if (idle.empty()) return {curl.init(), curl.cleanup};
    Handle handle = std::move(idle.back());
    idle.pop_back();
    return handle;
  }

  void give_back(Handle handle) {
    curl.reset(handle.get());
    const std::scoped_lock lock{mutex};
    idle.push_back(std::move(handle));
  }

  void configure(CURL* handle, const HttpRequest& request) const {
    curl.set(handle, CURLOPT_URL, request.url.c_str());
    curl.set(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "PUT" || request.method == "POST") {
      curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      curl.set(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.begin());
    }
    curl.set(handle, kSigningOption, options.signing.c_str());
    curl.set(handle, CURLOPT_USERNAME, options.user.c_str());
    curl.set(handle, CURLOPT_PASSWORD, options.password.c_str());
    if (!options.ca_file.empty()) curl.set(handle, CURLOPT_CAINFO, options.ca_file.c_str());
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  }

  Curl curl;
  Options options;
  std::mutex mutex;
  std::vector<Handle> idle;
};

Result<HttpClient> HttpClient::open(Options options) {
  static const Result<Curl> kCurl = load_curl();
  if (!kCurl) return kCurl.failure();
  auto state = std::make_unique<State>();
  state->curl = *kCurl;
  state->options = std::move(options);
  return HttpClient{std::move(state)};
}

HttpClient::HttpClient(std::unique_ptr<State> state) : state_(std::move(state)) {}
HttpClient::HttpClient(HttpClient&& other) noexcept = default;
HttpClient::~HttpClient() = default;

Result<HttpResponse> HttpClient::send(const HttpRequest& request) const {
  const Curl& curl = state_->curl;
  State::Handle handle = state_->borrow();
  if (!handle) return Failure{FailureCode::system, "libcurl cannot start a request"};

  curl_slist* headers = nullptr;
  for (const std::string& header : request.headers) headers = curl.append(headers, header.c_str());
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> error{};
  state_->configure(handle.get(), request);
  curl.set(handle.get(), CURLOPT_HTTPHEADER, headers);
  curl.set(handle.get(), CURLOPT_WRITEFUNCTION, collect_body);
  curl.set(handle.get(), CURLOPT_WRITEDATA, &response.body);
  curl.set(handle.get(), CURLOPT_HEADERFUNCTION, collect_etag);
  curl.set(handle.get(), CURLOPT_HEADERDATA, &response.etag);
  curl.set(handle.get(), CURLOPT_ERRORBUFFER, error.data());

  const CURLcode outcome = curl.perform(handle.get());
  long status = 0;
  curl.info(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  state_->give_back(std::move(handle));
  curl.free_list(headers);

  if (outcome == CURLE_OK) return response;
  return Failure{FailureCode::unreachable, error[0] != 0 ? error.data() : curl.describe(outcome)};
}

}  // namespace tunemq::broker
