#include "gateway/api/routes.hpp"

#include "gateway/api/experiment_routes.hpp"
#include "gateway/api/metrics.hpp"
#include "gateway/api/paths.hpp"
#include "gateway/assets.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::gateway {
namespace {

Response asset_response(const Asset& asset) {
  const char* type = kPlainText;
  if (asset.name.ends_with(".html")) type = "text/html; charset=utf-8";
  if (asset.name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (asset.name.ends_with(".css")) type = "text/css; charset=utf-8";
  if (asset.name.ends_with(".svg")) type = "image/svg+xml";
  return {HttpStatus::ok, type, std::string(asset.content)};
}

/// This route needs no token. Messages name addresses and folders, so only those who have it get
/// them.
Response read_health(const Client& client, bool authorised) {
  try {
    const request::Hello::Reply hello = client.hello();
    const Health& health = hello.health;
    const char* status = health.warnings.empty() ? "ok" : "warning";
    Map body{{"status", health.full ? "full" : status}, {"version", hello.version}};
    if (authorised && !health.warnings.empty()) body.append("warnings", to_value(health.warnings));
    return json_response(body, health.full ? HttpStatus::unavailable : HttpStatus::ok);
  } catch (const Error& error) {
    return json_response(Map{{"status", name_of(error.code())}}, HttpStatus::unavailable);
  }
}

Value read_hello(const Client& client) {
  const request::Hello::Reply hello = client.hello();
  return Map{{"version", hello.version},
             {"health", to_value(hello.health)},
             {"last_result", hello.last_result},
             {"key_name", hello.key_name},
             {"role", name_of(hello.role)}};
}

/// The routes /api/PART.
Value read_whole(const Request& request, const Client& client, const std::string& part) {
  if (part == "broker") return read_hello(client);
  if (part == "agents") return to_value(client.agents());
  if (part == "experiments") return to_value(client.experiments());
  if (part == "demand") return to_value(client.demand());
  if (part == "audit") return to_value(client.read_audit(request.number("after").value_or(0)));
  throw_no_route(request);
}

Response read_broker(const Request& request, const Client& client) {
  const Path path = request.path;
  if (path_is(path, {"metrics"})) {
    return {HttpStatus::ok, "text/plain; version=0.0.4; charset=utf-8", prometheus_metrics(client)};
  }
  if (path_is(path, {"api", "*"})) return json_response(read_whole(request, client, path[1]));
  if (path_starts_with(path, {"api", "compare", "*"})) {
    const Path names = path.subspan(2);
    return json_response(to_value(client.compare({names.begin(), names.end()})));
  }
  if (!path_starts_with(path, {"api", "experiments", "*"})) throw_no_route(request);
  return read_experiment(request, client.experiment(path[2]), path.subspan(3));
}

bool is_stream(Path path) {
  return path_is(path, {"api", "results"}) || path_is(path, {"api", "experiments", "*", "events"});
}

}  // namespace

Response Routes::answer(const Request& request, bool authorised) {
  try {
    return route(request, authorised);
  } catch (const Error& error) {
    const bool retries = is_stream(request.path) && request.header("accept") == "text/event-stream";
    if (retries && error.code() == FailureCode::unreachable) return empty_stream_response();
    return error_response(error.failure());
  } catch (const std::exception& error) {
    return error_response({FailureCode::system, error.what()});
  }
}

Response Routes::route(const Request& request, bool authorised) {
  const Path path = request.path;
  if (path.empty()) return asset_response(*find_asset("index.html"));
  if (path_starts_with(path, {"assets"})) {
    const Asset* asset = find_asset(path_text(path.subspan(1)));
    if (asset == nullptr) throw_no_route(request);
    return asset_response(*asset);
  }
  if (path_is(path, {"healthz"})) {
    return *reads_.get(authorised ? "health" : "health, without the token",
                       [&] { return read_health(client_, authorised); });
  }
  if (is_stream(path)) {
    return path[1] == "results" ? streams_.results(request) : streams_.events(request, path[2]);
  }
  // Identical requests share one call, because many pages may watch the same experiment, and some
  // answers are costly for the broker.
  return *reads_.get(request.target, [&] { return read_broker(request, client_); });
}

}  // namespace tunemq::gateway
