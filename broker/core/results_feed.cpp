#include "broker/core/results_feed.hpp"

#include "broker/core/queries/records.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::broker {
namespace {

/// `add_fields` writes the fields that depend on the record's type.
void add_to_feed(State& state, const Experiment& experiment, std::string_view type,
                 const auto& add_fields) {
  const Document line = Document::parse_trusted(encode_map([&](codec::FieldWriter& field) {
    field("id", ++state.last_result);
    field.entry("type").text(type);
    field("experiment", experiment.name);
    field("time", state.now.unix_time);
    field("owner", experiment.owner);
    add_fields(field);
  }));
  state.outbox.feed.push_back({state.last_result, experiment.name, to_json(line.root())});
}

}  // namespace

void publish(State& state, const Experiment& experiment, const event::Change& change) {
  const auto best = [&](auto& field) { field.nullable("trial", best_record(experiment)); };
  if (const auto* trial = std::get_if<event::TrialFinished>(&change)) {
    add_to_feed(state, experiment, event::TrialFinished::kType,
                [&](auto& field) { field("trial", trial->record); });
  } else if (std::holds_alternative<event::BestChanged>(change)) {
    add_to_feed(state, experiment, event::BestChanged::kType, best);
  } else if (const auto* end = std::get_if<event::ExperimentFinished>(&change)) {
    add_to_feed(state, experiment, event::ExperimentFinished::kType, [&](auto& field) {
      field("state", end->state);
      field("reason", end->reason);
      best(field);
    });
  }
}

}  // namespace tunemq::broker
