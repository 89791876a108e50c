#include "gateway/routes.hpp"

#include <algorithm>
#include <span>

#include "gateway/artifacts.hpp"
#include "gateway/assets.hpp"
#include "gateway/documents.hpp"
#include "gateway/metrics.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::int64_t kMostTrialsPerPage = 1000;

using Path = std::span<const std::string>;

/// In `pattern`, `*` stands for any one segment.
bool starts_with(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() >= pattern.size() &&
         std::ranges::equal(pattern, path.first(pattern.size()),
                            [](auto wanted, const auto& given) {
                              return wanted == "*" ? !given.empty() : wanted == given;
                            });
}

bool is(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() == pattern.size() && starts_with(path, pattern);
}

[[noreturn]] void no_route(const Request& request) {
  throw NotFoundError("there is nothing at /" + join(request.path, "/"));
}

Response asset_response(const Asset& asset) {
  const char* type = kPlainText;
  if (asset.name.ends_with(".html")) type = "text/html; charset=utf-8";
  if (asset.name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (asset.name.ends_with(".css")) type = "text/css; charset=utf-8";
  if (asset.name.ends_with(".svg")) type = "image/svg+xml";
  return {Status::ok, type, std::string(asset.content)};
}

Value trial_page(const Request& request, const Experiment& experiment) {
  const std::int64_t limit = request.number("limit").value_or(kMostTrialsPerPage);
  if (limit < 1 || limit > kMostTrialsPerPage) {
    throw InvalidError("limit must be from 1 to " + std::to_string(kMostTrialsPerPage));
  }
  const bool details = request.number("details").value_or(0) != 0;
  List page;
  for (auto& trial : experiment.read_trials(request.number("from").value_or(0), limit, details)) {
    page.push_back(details ? listed_trial_document(std::move(trial)) : to_value(trial.record));
  }
  return page;
}

Response read_trial(const Request& request, const Experiment& experiment, TrialNumber number,
                    Path rest) {
  const WorkerChoice worker{request.number("attempt"), request.number("rank").value_or(0)};
  if (rest.empty()) {
    return json_response(trial_document(experiment.spec(), experiment.trial(number)));
  }
  if (is(rest, {"log"})) {
    return {Status::ok, kPlainText, read_log(experiment, number, worker, request.number("tail"))};
  }
  if (is(rest, {"stack"})) return {Status::ok, kPlainText, experiment.stack(number)};
  if (is(rest, {"artifacts"})) return json_response(list_artifacts(experiment, number, worker));
  if (!starts_with(rest, {"artifacts"})) no_route(request);
  return download_artifact(experiment, number, worker, join({rest.begin() + 1, rest.end()}, "/"));
}

Response read_experiment(const Request& request, const Experiment& experiment, Path rest) {
  if (rest.empty()) return json_response(to_value(experiment.status()));
  if (is(rest, {"spec"})) return json_response(write_spec(experiment.spec()));
  if (is(rest, {"axes"})) return json_response(axes_document(experiment.spec()));
  if (is(rest, {"errors"})) return json_response(to_value(experiment.errors()));
  if (is(rest, {"front"})) return json_response(to_value(experiment.front()));
  if (is(rest, {"importances"})) return json_response(to_value(experiment.importances()));
  if (is(rest, {"trials"})) return json_response(trial_page(request, experiment));
  if (!starts_with(rest, {"trials", "*"})) no_route(request);
  return read_trial(request, experiment, whole_number("a trial", rest[1]), rest.subspan(2));
}

Response read_health(const Client& client) {
  try {
    return json_response(Map{{"status", "ok"}, {"version", client.hello().version}});
  } catch (const Error& error) {
    // Anyone may ask, so the message, which names the broker's address, stays out.
    return json_response(Map{{"status", name_of(error.code())}}, Status::unavailable);
  }
}

Response read_broker(const Request& request, const Client& client) {
  const Path path = request.path;
  if (is(path, {"healthz"})) return read_health(client);
  if (is(path, {"metrics"})) {
    return {Status::ok, "text/plain; version=0.0.4; charset=utf-8", read_metrics(client)};
  }
  if (is(path, {"api", "agents"})) return json_response(to_value(client.agents()));
  if (is(path, {"api", "experiments"})) return json_response(to_value(client.experiments()));
  if (!starts_with(path, {"api", "experiments", "*"})) no_route(request);
  return read_experiment(request, client.experiment(path[2]), path.subspan(3));
}

bool is_stream(Path path) {
  return is(path, {"api", "results"}) || is(path, {"api", "experiments", "*", "events"});
}

}  // namespace

Response Routes::answer(const Request& request) {
  try {
    return route(request);
  } catch (const Error& error) {
    const bool retries = is_stream(request.path) && request.header("accept") == "text/event-stream";
    if (retries && error.code() == FailureCode::unreachable) return postpone_stream();
    return error_response(error.failure());
  } catch (const std::exception& error) {
    return error_response({FailureCode::system, error.what()});
  }
}

Response Routes::route(const Request& request) {
  const Path path = request.path;
  if (path.empty()) return asset_response(*find_asset("index.html"));
  if (is(path, {"assets", "*"})) {
    const Asset* asset = find_asset(path[1]);
    if (asset == nullptr) no_route(request);
    return asset_response(*asset);
  }
  if (is_stream(path)) {
    return path[1] == "results" ? streams_.results(request) : streams_.events(request, path[2]);
  }
  // Many pages that watch one experiment ask the same, and some answers cost the broker much.
  return *reads_.get(request.target, [&] { return read_broker(request, client_); });
}

}  // namespace tunemq::gateway
