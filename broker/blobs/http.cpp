#include "broker/blobs/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <mutex>

namespace tunemq::broker {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kStallSeconds = 60;
/// Far above any range or listing that is asked for.
constexpr std::size_t kLargestResponse = std::size_t{64} << 20U;

/// The part of libcurl that is used.
struct Curl {
  decltype(&curl_global_init) global_init = nullptr;
  decltype(&curl_easy_init) init = nullptr;
  decltype(&curl_easy_cleanup) cleanup = nullptr;
  decltype(&curl_easy_reset) reset = nullptr;
  decltype(&curl_easy_setopt) set = nullptr;
  decltype(&curl_easy_perform) perform = nullptr;
  decltype(&curl_easy_getinfo) info = nullptr;
  decltype(&curl_easy_header) header = nullptr;
  decltype(&curl_easy_strerror) describe = nullptr;
  decltype(&curl_slist_append) append = nullptr;
  decltype(&curl_slist_free_all) free_list = nullptr;
};

Result<Curl> load_curl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    return function != nullptr;
  };
  Curl curl;
  if (library != nullptr && find(curl.global_init, "curl_global_init") &&
      find(curl.init, "curl_easy_init") && find(curl.cleanup, "curl_easy_cleanup") &&
      find(curl.reset, "curl_easy_reset") && find(curl.set, "curl_easy_setopt") &&
      find(curl.perform, "curl_easy_perform") && find(curl.info, "curl_easy_getinfo") &&
      find(curl.header, "curl_easy_header") && find(curl.describe, "curl_easy_strerror") &&
      find(curl.append, "curl_slist_append") && find(curl.free_list, "curl_slist_free_all") &&
      curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
    return curl;
  }
  return Failure{FailureCode::system,
                 "S3 needs libcurl 7.88 or later; on Debian, `apt install libcurl4`"};
}

std::size_t collect(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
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
    curl.set(handle, CURLOPT_AWS_SIGV4, options.signing.c_str());
    curl.set(handle, CURLOPT_USERNAME, options.user.c_str());
    curl.set(handle, CURLOPT_PASSWORD, options.password.c_str());
    if (!options.authorities.empty()) curl.set(handle, CURLOPT_CAINFO, options.authorities.c_str());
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
  curl.set(handle.get(), CURLOPT_WRITEFUNCTION, collect);
  curl.set(handle.get(), CURLOPT_WRITEDATA, &response.body);
  curl.set(handle.get(), CURLOPT_ERRORBUFFER, error.data());

  const CURLcode outcome = curl.perform(handle.get());
  long status = 0;
  curl.info(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  curl_header* etag = nullptr;
  if (curl.header(handle.get(), "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK) {
    response.etag = etag->value;
  }
  state_->give_back(std::move(handle));
  curl.free_list(headers);

  if (outcome == CURLE_OK) return response;
  return Failure{FailureCode::unreachable, error[0] != 0 ? error.data() : curl.describe(outcome)};
}

}  // namespace tunemq::broker
