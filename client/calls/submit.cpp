/// Implements Client::submit, which sends a spec with its code and its items.

#include <algorithm>

#include "client/items/prepared_items.hpp"
#include "client/programs.hpp"
#include "client/session.hpp"
#include "client/spec_file.hpp"
#include "io/files/archive.hpp"
#include "io/files/hash.hpp"
#include "schemas/spec/spec_changes.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq {
namespace {

Spec with_absolute_workdir(Spec spec) {
  spec.workdir = io::absolute_path(spec.workdir.empty() ? "." : spec.workdir);
  return spec;
}

BlobRef ship_snapshot(Session& session, const std::string& workdir) {
  session.call(request::Hello{});  // Packing takes time, so find a wrong address or key first.
  const auto scratch = value_or_throw(io::TemporaryFolder::make());
  const std::string archive = scratch.path() + "/snapshot";
  value_or_throw(io::pack_snapshot(workdir, archive));
  return session.value_of(session.blobs().upload_shared(archive));
}

std::optional<Experiment> find_stored(const Client& client, const std::string& name) {
  if (name.empty()) return std::nullopt;
  try {
    return client.experiment(name);
  } catch (const NotFoundError&) {
    return std::nullopt;
  } catch (const ConflictError&) {
    return std::nullopt;  // It cannot be read, and the submission's own refusal will say why.
  }
}

/// From the start of the present revision to the latest event.
TrialPeriod period_of_trials(const Experiment& experiment) {
  const ExperimentStatus status = experiment.progress();
  const Seconds start = status.revisions.empty() ? status.created : status.revisions.back().time;
  if (status.ended) return {start, *status.ended};
  if (!status.running.empty() && status.seconds_left) return {start, Seconds::max()};
  const std::vector<Event> latest = experiment.read_events(status.seq - 1).events;
  return {start, latest.empty() ? start : latest.back().time};
}

/// A file of points that was once too long for `initial` stays a list of items when it shrinks.
/// Returns its rows, and changes `spec` to match.
std::shared_ptr<const formats::PointRows> keep_as_items(Spec& spec, const Spec& stored) {
  const auto has_every_column = [&](const Params& job) {
    return std::ranges::all_of(stored.columns,
                               [&](const auto& name) { return job.contains(name); });
  };
  if (stored.columns.empty() || !std::ranges::all_of(spec.initial, has_every_column))
    return nullptr;
  auto rows =
      std::make_shared<const formats::PointRows>(formats::rows_of_initial(spec, stored.columns));
  spec.columns = stored.columns;
  for (const std::string& name : spec.columns) {
    std::erase_if(spec.params, [&](const Parameter& parameter) { return parameter.name == name; });
    spec.spellings.erase(name);
  }
  if (spec.trials.count == std::ssize(spec.initial)) spec.trials = {};
  spec.initial.clear();
  return rows;
}

}  // namespace

Spec load_spec(const std::string& file, const std::string& encoding) {
  return value_or_throw(read_spec_file(file, encoding));
}

Spec make_spec(const Map& keys) { return with_absolute_workdir(value_or_throw(parse_spec(keys))); }

Experiment Client::submit(const Spec& spec, const SubmitOptions& options) const {
  Spec placed = with_absolute_workdir(spec);
  request::Submit request{.key = io::random_id(),
                          .fresh = options.fresh,
                          .failed = options.failed,
                          .unfinished = options.unfinished,
                          .amend = options.amend};
  const bool runs_in_place = placed.runs_on_agents() && !placed.ship;
  const bool lists_jobs = is_list_of_jobs(placed) || (placed.is_batch() && !placed.columns.empty());
  std::optional<Experiment> stored;
  if (!options.fresh && (runs_in_place || lists_jobs)) stored = find_stored(*this, placed.name);

  ItemInput input{.values = options.items};
  if (stored && lists_jobs) {
    const Spec before = stored->spec();
    request.amend = request.amend || changes_only_jobs(before, placed);
    if (is_list_of_jobs(placed)) input.rows = keep_as_items(placed, before);
  }
  const auto items = options.prepared_items ? options.prepared_items
                                            : value_or_throw(prepare_items(placed, input));

  request.spec = write_spec(placed);
  request.programs = stored && runs_in_place ? hash_programs(placed, period_of_trials(*stored))
                                             : hash_programs(placed);
  if (placed.ship && placed.runs_on_agents())
    request.snapshot = ship_snapshot(*session_, placed.workdir);
  if (items) {
    request.items = {session_->value_of(session_->blobs().upload_shared(items->file)),
                     items->count};
  }
  auto reply = session_->call(request);
  Experiment experiment{session_, reply.status};
  experiment.resumed_ = reply.resumed;
  if (items && !options.prepared_items) experiment.notes_ = items->warnings;
  experiment.notes_.insert(experiment.notes_.end(), reply.notes.begin(), reply.notes.end());
  return experiment;
}

}  // namespace tunemq
