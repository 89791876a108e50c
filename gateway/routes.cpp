#include "gateway/routes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "client/hidden_env.hpp"
#include "gateway/artifacts.hpp"
#include "gateway/assets.hpp"
#include "gateway/metrics.hpp"
#include "gateway/page_data.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::int64_t kMaxTrialsPerPage = 1000;

using Path = std::span<const std::string>;

/// In `pattern`, `*` stands for any one segment.
bool path_starts_with(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() >= pattern.size() &&
         std::ranges::equal(pattern, path.first(pattern.size()),
                            [](auto wanted, const auto& given) {
                              return wanted == "*" ? !given.empty() : wanted == given;
                            });
}

bool path_is(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() == pattern.size() && path_starts_with(path, pattern);
}

[[noreturn]] void throw_no_route(const Request& request) {
  throw NotFoundError("there is nothing at /" + join(request.path, "/"));
}

Response asset_response(const Asset& asset) {
  const char* type = kPlainText;
  if (asset.name.ends_with(".html")) type = "text/html; charset=utf-8";
  if (asset.name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (asset.name.ends_with(".css")) type = "text/css; charset=utf-8";
  if (asset.name.ends_with(".svg")) type = "image/svg+xml";
  return {HttpStatus::ok, type, std::string(asset.content)};
}

Value read_page_of_trials(const Request& request, const Experiment& experiment) {
  const std::int64_t limit = request.number("limit").value_or(kMaxTrialsPerPage);
  if (limit < 1 || limit > kMaxTrialsPerPage) {
    throw InvalidError(fmt::format("limit must be from 1 to {}", kMaxTrialsPerPage));
  }
  const bool details = request.number("details").value_or(0) != 0;
  List page;
  for (auto& trial : experiment.read_trials(request.number("from").value_or(0), limit, details)) {
    page.push_back(details ? listed_trial_json(std::move(trial)) : to_value(trial.record));
  }
  return page;
}

Response read_trial(const Request& request, const Experiment& experiment, TrialNumber number,
                    Path rest) {
  const WorkerChoice worker{request.number("attempt"), request.number("rank").value_or(0)};
  if (rest.empty()) {
    return json_response(trial_json(experiment, experiment.spec(), experiment.trial(number)));
  }
  if (path_is(rest, {"log"})) {
    return {HttpStatus::ok, kPlainText,
            read_log(experiment, number, worker, request.number("tail"))};
  }
  if (path_is(rest, {"stack"})) return {HttpStatus::ok, kPlainText, experiment.stack(number)};
  if (path_is(rest, {"artifacts"}))
    return json_response(list_artifacts(experiment, number, worker));
  if (!path_starts_with(rest, {"artifacts"})) throw_no_route(request);
  return download_artifact(experiment, number, worker, join({rest.begin() + 1, rest.end()}, "/"));
}

Response read_experiment(const Request& request, const Experiment& experiment, Path rest) {
  if (rest.empty()) return json_response(to_value(experiment.status()));
  if (path_is(rest, {"spec"})) return json_response(write_spec(with_hidden_env(experiment.spec())));
  if (path_is(rest, {"axes"})) return json_response(axes_json(experiment.spec()));
  if (path_is(rest, {"errors"})) return json_response(to_value(experiment.errors()));
  if (path_is(rest, {"front"})) return json_response(to_value(experiment.front()));
  if (path_is(rest, {"importances"})) return json_response(to_value(experiment.importances()));
  if (path_is(rest, {"trials"})) return json_response(read_page_of_trials(request, experiment));
  if (!path_starts_with(rest, {"trials", "*"})) throw_no_route(request);
  return read_trial(request, experiment, whole_number("a trial", rest[1]), rest.subspan(2));
}

Response read_health(const Client& client) {
  try {
    return json_response(Map{{"status", "ok"}, {"version", client.hello().version}});
  } catch (const Error& error) {
    // This route needs no token, so the message, which names the broker's address, is left out.
    return json_response(Map{{"status", name_of(error.code())}}, HttpStatus::unavailable);
  }
}

Response read_broker(const Request& request, const Client& client) {
  const Path path = request.path;
  if (path_is(path, {"healthz"})) return read_health(client);
  if (path_is(path, {"metrics"})) {
    return {HttpStatus::ok, "text/plain; version=0.0.4; charset=utf-8", prometheus_metrics(client)};
  }
  if (path_is(path, {"api", "agents"})) return json_response(to_value(client.agents()));
  if (path_is(path, {"api", "experiments"})) return json_response(to_value(client.experiments()));
  if (!path_starts_with(path, {"api", "experiments", "*"})) throw_no_route(request);
  return read_experiment(request, client.experiment(path[2]), path.subspan(3));
}

bool is_stream(Path path) {
  return path_is(path, {"api", "results"}) || path_is(path, {"api", "experiments", "*", "events"});
}

}  // namespace

Response Routes::answer(const Request& request) {
  try {
    return route(request);
  } catch (const Error& error) {
    const bool retries = is_stream(request.path) && request.header("accept") == "text/event-stream";
    if (retries && error.code() == FailureCode::unreachable) return empty_stream_response();
    return error_response(error.failure());
  } catch (const std::exception& error) {
    return error_response({FailureCode::system, error.what()});
  }
}

Response Routes::route(const Request& request) {
  const Path path = request.path;
  if (path.empty()) return asset_response(*find_asset("index.html"));
  if (path_starts_with(path, {"assets"})) {
    const Asset* asset = find_asset(join({path.begin() + 1, path.end()}, "/"));
    if (asset == nullptr) throw_no_route(request);
    return asset_response(*asset);
  }
  if (is_stream(path)) {
    return path[1] == "results" ? streams_.results(request) : streams_.events(request, path[2]);
  }
  // Identical requests share one call, because many pages may watch the same experiment, and some
  // answers are costly for the broker.
  return *reads_.get(request.target, [&] { return read_broker(request, client_); });
}

}  // namespace tunemq::gateway
