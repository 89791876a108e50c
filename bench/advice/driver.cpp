/// Gives Python the advice on a history, loaded through ctypes.
#include "schemas/codec/json.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "search/analysis/advice.hpp"

namespace tunemq::search {
namespace {

/// A run with no loss has failed.
Observation observation_from(const Map& run, std::int64_t number) {
  Observation seen{.number = number, .params = run.at("params").as<Map>()};
  const auto loss = run.at("loss").number();
  seen.outcome = loss ? Outcome::completed : Outcome::failed;
  if (loss) seen.runs = seen.losses = {*loss};
  if (const auto* set = run.at("confirms").get_if<std::int64_t>()) seen.confirms = *set;
  return seen;
}

Value advice_as_value(const Advice& advice) {
  const Estimate recommended = advice.recommended.value_or(Estimate{});
  List edges;
  for (const Edge& edge : advice.edges)
    edges.emplace_back(List{edge.parameter, edge.upper ? "upper" : "lower"});
  return Map{
      {"recommended", recommended.set},
      {"loss", recommended.loss},
      {"error", recommended.error},
      {"leaders", List(advice.leaders.begin(), advice.leaders.end())},
      {"leaders_tie", advice.leaders_tie},
      {"edges", edges},
      {"idle", List(advice.idle_parameters.begin(), advice.idle_parameters.end())},
      {"more_trials_pay", advice.more_trials_pay ? Value(*advice.more_trials_pay) : Value()}};
}

}  // namespace

/// Takes and gives JSON. The answer is valid until the next call.
extern "C" const char* tunemq_advise(const char* spec_json, const char* runs_json) {
  const Spec spec = *parse_spec(*parse_json(spec_json));
  const List runs = parse_json(runs_json)->as<List>();
  std::vector<Observation> history;
  for (const Value& run : runs)
    history.push_back(observation_from(run.as<Map>(), std::ssize(history)));
  static std::string answer;
  answer = to_json(advice_as_value(advise(spec, history, std::ssize(history))));
  return answer.c_str();
}

}  // namespace tunemq::search
