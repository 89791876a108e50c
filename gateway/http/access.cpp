#include "gateway/http/access.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/files/hash.hpp"
#include "io/net/percent_encoding.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::gateway {
namespace {

std::string without_port(const std::string& host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  return host.substr(0, host.find(':'));
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

/// Compares hashes, so that the time taken says nothing about the token.
bool token_matches(std::string_view given, std::string_view token) {
  return io::sha256(given) == io::sha256(token);
}

std::string cookie_value(const Request& request, const std::string& name) {
  const std::string cookies = "; " + request.header("cookie");
  const std::string key = fmt::format("; {}=", name);
  const std::size_t found = cookies.find(key);
  if (found == std::string::npos) return "";
  const std::string rest = cookies.substr(found + key.size());
  return rest.substr(0, rest.find(';'));
}

std::string bearer_token(const Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string value = request.header("authorization");
  return grammar::lowercase(value).starts_with(kScheme) ? value.substr(kScheme.size()) : "";
}

bool has_token_in_url(const Request& request, const std::string& token) {
  const auto given = request.query.find("token");
  return given != request.query.end() && token_matches(given->second, token);
}

Response refuse(HttpStatus status, const std::string& message) {
  return error_response(status, {FailureCode::denied, message});
}

}  // namespace

bool Access::is_authorised(const Request& request) const {
  return !token || has_token_in_url(request, *token) ||
         token_matches(bearer_token(request), *token) ||
         token_matches(cookie_value(request, cookie), io::percent_encode(*token));
}

std::optional<Response> Access::intercept(const Request& request) const {
  const std::string host = grammar::lowercase(without_port(request.header("host")));
  const auto is_host = [&](const std::string& name) {
    return grammar::lowercase(without_port(name)) == host;
  };
  if (host != "localhost" && !is_ip_address(host) && std::ranges::none_of(hosts, is_host)) {
    return refuse(HttpStatus::forbidden,
                  fmt::format("this server does not answer to the name '{}'; use its IP address, "
                              "or start it with --allow-host",
                              host));
  }
  if (request.method != "GET" && request.method != "HEAD") {
    Response response = refuse(HttpStatus::method_not_allowed, "this server only reads; use GET");
    response.headers["Allow"] = "GET, HEAD";
    return response;
  }
  if (token && request.path.empty() && has_token_in_url(request, *token)) {
    const std::string setting =
        fmt::format("{}={}; HttpOnly; SameSite=Lax", cookie, io::percent_encode(*token));
    return Response{.status = HttpStatus::see_other,
                    .headers = {{"Location", "./"}, {"Set-Cookie", setting}}};
  }
  if (is_authorised(request) || request.path == std::vector<std::string>{"healthz"}) {
    return std::nullopt;
  }
  Response response = refuse(HttpStatus::unauthorized,
                             "this server needs its token: open /?token=TOKEN, or send the header "
                             "'Authorization: Bearer TOKEN'");
  response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

}  // namespace tunemq::gateway
