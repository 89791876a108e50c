#include "gateway/api/experiment_routes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/hidden_env.hpp"
#include "client/tables/results_csv.hpp"
#include "gateway/api/artifacts.hpp"
#include "gateway/page_data.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::int64_t kMaxTrialsPerPage = 1000;
constexpr std::size_t kCsvChunkBytes = std::size_t{64} << 10U;

TrialFilter filter_of(const Request& request) {
  TrialFilter filter{.revision = request.number("revision")};
  const auto states = request.query.find("state");
  if (states == request.query.end()) return filter;
  for (const std::string_view name : split_text(states->second, ',')) {
    const auto state = enum_named<TrialState>(name);
    if (!state) {
      throw InvalidError(fmt::format("state must be among {}, got '{}'",
                                     fmt::join(enum_names(TrialState{}), ", "), name));
    }
    filter.states.push_back(*state);
  }
  return filter;
}

/// The broker looks at a bounded number of trials for each request, so a page of rare ones takes
/// several.
Value read_page_of_trials(const Request& request, const Experiment& experiment) {
  const std::int64_t limit = request.number("limit").value_or(kMaxTrialsPerPage);
  if (limit < 1 || limit > kMaxTrialsPerPage) {
    throw InvalidError(fmt::format("limit must be from 1 to {}", kMaxTrialsPerPage));
  }
  const bool details = request.flag("details");
  const TrialFilter filter = filter_of(request);
  const bool is_filtered = !filter.states.empty() || filter.revision;
  List page;
  std::optional<TrialNumber> from = request.number("from").value_or(0);
  while (from && std::ssize(page) < limit) {
    TrialPage read = experiment.read_trials(*from, limit - std::ssize(page), details, filter);
    for (TrialDetail& trial : read.trials) {
      page.push_back(details ? listed_trial_json(std::move(trial)) : to_value(trial.record));
    }
    from = is_filtered ? read.next : std::nullopt;
  }
  return page;
}

Value read_sets(const Experiment& experiment) {
  List sets;
  for (const SetRecord& set : experiment.sets()) sets.push_back(to_value(set));
  return sets;
}

Value read_spec(const Request& request, const Experiment& experiment) {
  const auto revision = request.number("revision");
  return write_spec(with_hidden_env(revision ? experiment.spec(*revision) : experiment.spec()));
}

Response download_results(const Experiment& experiment) {
  const auto stream = [experiment](const BodyWriter& send) {
    std::string chunk;
    write_results_csv(experiment, [&](std::string_view line) {
      chunk += line;
      if (chunk.size() < kCsvChunkBytes) return;
      if (!send(std::exchange(chunk, {}))) throw CancelledError();
    });
    send(chunk);
  };
  return download_response("text/csv; charset=utf-8", experiment.name() + ".csv", stream);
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
  if (path_is(rest, {"artifacts"})) {
    return json_response(list_artifacts(experiment, number, worker));
  }
  if (!path_starts_with(rest, {"artifacts"})) throw_no_route(request);
  return download_artifact(experiment, number, worker, path_text(rest.subspan(1)));
}

Value read_part(const Request& request, const Experiment& experiment, const std::string& part) {
  if (part == "spec") return read_spec(request, experiment);
  if (part == "axes") return axes_json(experiment.spec(), experiment.asked());
  if (part == "errors") return to_value(experiment.errors());
  if (part == "set-aside") return to_value(experiment.set_aside());
  if (part == "front") return to_value(experiment.front());
  if (part == "importances") return to_value(experiment.importances());
  if (part == "sets") return read_sets(experiment);
  if (part == "trials") return read_page_of_trials(request, experiment);
  throw_no_route(request);
}

}  // namespace

Response read_experiment(const Request& request, const Experiment& experiment, Path rest) {
  if (rest.empty()) {
    const bool analyse = request.flag("analyse");
    return json_response(to_value(analyse ? experiment.status() : experiment.progress()));
  }
  if (path_is(rest, {"results.csv"})) return download_results(experiment);
  if (path_is(rest, {"*"})) return json_response(read_part(request, experiment, rest[0]));
  if (!path_starts_with(rest, {"trials", "*"})) throw_no_route(request);
  return read_trial(request, experiment, whole_number("a trial", rest[1]), rest.subspan(2));
}

}  // namespace tunemq::gateway
