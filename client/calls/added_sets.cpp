/// Implements the calls of Experiment that add parameter sets and finished results.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/session.hpp"
#include "client/spec_file.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"
#include "schemas/import/point_list.hpp"
#include "schemas/spec/grammar/params.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq {
namespace {

/// Sets are sent in parts of this size, so that no request keeps the broker busy for long.
constexpr std::size_t kSetsPerRequest = 1000;
constexpr std::size_t kBytesPerRequest = std::size_t{1} << 20U;

/// Returns about how many bytes the request has grown by.
std::size_t append_set(const AddedSet& set, request::AddTrials& request) {
  const std::int64_t index = std::ssize(request.params);
  request.params.push_back(set.params);
  request.spelled.push_back(set.spelled);
  if (!set.result) return encode(set.params).size();
  request.results.push_back({index, set.state, *set.result, set.step, set.attrs});
  return encode(set.params).size() + encode(request.results.back()).size();
}

/// Reads the rows of a file of points as sets to run, or as results.
class AddedRowReader {
 public:
  /// `spec` also has the parameters that its trials have asked for.
  explicit AddedRowReader(const Spec& spec) : spec_(spec), metrics_(recorded_metrics(spec)) {
    std::ranges::copy_if(spec.params, std::back_inserter(declared_),
                         [](const Parameter& parameter) { return !parameter.asked; });
    std::erase_if(metrics_, [&](const std::string& name) {
      return std::ranges::find(spec.params, name, &Parameter::name) != spec.params.end();
    });
  }

  [[nodiscard]] std::vector<AddedSet> read(const formats::PointList& points,
                                           std::vector<std::string>& warnings) const {
    const grammar::ParamsChecker checker(declared_);
    std::vector<AddedSet> sets;
    std::set<std::string> others;
    value_or_throw(points.for_each(warnings, [&](formats::Point point) {
      const grammar::SourceMap source = formats::source_map_of(point);
      AddedSet& set = sets.emplace_back();
      take_result(point, source, set);
      set.params = value_or_throw(checker.check_added({Value(point.values), source}));
      take_other_columns(source, set, others);
      set.spelled = formats::spelled_numbers(point);
      std::erase_if(set.spelled,
                    [&](const auto& entry) { return !set.params.contains(entry.first); });
      return Result<>();
    }));
    if (!others.empty()) {
      warnings.push_back("these columns are no parameters, and are kept as attributes: " +
                         join(std::vector(others.begin(), others.end()), ", "));
    }
    return sets;
  }

 private:
  /// Takes the metrics out of the point's values.
  void take_result(formats::Point& point, const grammar::SourceMap& source, AddedSet& set) const {
    Metrics metrics;
    if (const Map* recorded = map_in(point.outcome, "metrics")) {
      for (const auto& [name, value] : *recorded) {
        if (const auto number = value.number()) metrics[name] = *number;
      }
    }
    for (const auto& [column, value] : Map(point.values)) {
      const auto metric = metric_named(column);
      if (!metric) continue;
      point.values.erase(column);
      if (value.is_null()) continue;
      const auto number = grammar::Field(value, source, column).number();
      if (!number)
        throw InvalidError(number.failure().message + "; to run this set, leave the cell empty");
      metrics[*metric] = *number;
    }
    // The last report of a trial that failed, or that still runs, is not its result.
    const Value* state = point.outcome.find("state");
    const bool was_pruned = state != nullptr && *state == "pruned";
    if ((state != nullptr && *state != "completed" && !was_pruned) ||
        !has_objectives(metrics, source))
      return;
    set.result = std::move(metrics);
    set.state = was_pruned ? TrialState::pruned : TrialState::completed;
    if (const Value* step = point.outcome.find("step"); step != nullptr && step->number()) {
      set.step = Step{step->as<double>()};
    }
    if (const Map* attrs = map_in(point.outcome, "attrs")) set.attrs = *attrs;
  }

  /// A table of results often has notes or further scores. They become attributes, and their names
  /// go into `others`. In a set to run, such a value would be lost, so it is refused.
  void take_other_columns(const grammar::SourceMap& source, AddedSet& set,
                          std::set<std::string>& others) const {
    if (declared_.empty() || spec_.has_items()) return;
    for (const auto& [column, value] : Params(set.params)) {
      if (std::ranges::count(spec_.params, column, &Parameter::name) > 0) continue;
      set.params.erase(column);
      if (value.is_null()) continue;
      if (!set.result) {
        throw_failure(source.error_at(column, "is no parameter, and the row is a set to run"));
      }
      set.attrs.set(column, value);
      others.insert(column);
    }
  }

  static const Map* map_in(const Map& outcome, std::string_view key) {
    const Value* value = outcome.find(key);
    return value == nullptr ? nullptr : value->get_if<Map>();
  }

  /// The metric that a column holds, in any letter case if there is no exact one.
  [[nodiscard]] std::optional<std::string> metric_named(const std::string& column) const {
    if (std::ranges::count(metrics_, column) > 0) return column;
    if (std::ranges::find(spec_.params, column, &Parameter::name) != spec_.params.end())
      return std::nullopt;
    const auto alike = std::ranges::find(metrics_, grammar::lowercase(column), grammar::lowercase);
    return alike == metrics_.end() ? std::nullopt : std::optional(*alike);
  }

  [[nodiscard]] bool has_objectives(const Metrics& metrics,
                                    const grammar::SourceMap& source) const {
    const auto is_given = [&](const Objective& objective) {
      return metrics.contains(objective.metric);
    };
    if (std::ranges::none_of(spec_.objectives, is_given)) return false;
    const auto missing = std::ranges::find_if_not(spec_.objectives, is_given);
    if (missing == spec_.objectives.end()) return true;
    throw_failure(source.error_at(
        missing->metric, "has no value; a result needs every objective, and a set to run none"));
  }

  const Spec& spec_;
  Space declared_;
  std::vector<std::string> metrics_;
};

}  // namespace

std::vector<TrialNumber> Experiment::add_trials(const std::vector<Params>& sets) const {
  return session_->call(request::AddTrials{io::random_id(), id_.text, sets}).trials;
}

std::vector<TrialNumber> Experiment::add(const std::vector<AddedSet>& sets,
                                         const Map& domains) const {
  std::vector<TrialNumber> trials;
  for (auto set = sets.begin(); set != sets.end();) {
    request::AddTrials request{
        .key = io::random_id(), .experiment = id_.text, .extra = true, .domains = domains};
    for (std::size_t bytes = 0;
         set != sets.end() && bytes < kBytesPerRequest && request.params.size() < kSetsPerRequest;
         ++set) {
      bytes += append_set(*set, request);
    }
    try {
      const auto added = session_->call(request).trials;
      trials.insert(trials.end(), added.begin(), added.end());
    } catch (const InvalidError& error) {
      if (trials.empty()) throw;
      throw InvalidError(fmt::format("the first {} sets were added; of those after them: {}",
                                     trials.size(), error.what()));
    }
  }
  return trials;
}

TrialNumber Experiment::add_set(const Params& params) const {
  return add({AddedSet{params}}).at(0);
}

TrialNumber Experiment::add_result(const Params& params, const Metrics& result) const {
  return add({AddedSet{params, result}}).at(0);
}

AddedPoints Experiment::add_points(const std::string& file, const std::string& encoding) const {
  const std::string bytes = value_or_throw(read_points_bytes(file));
  Spec known = spec();
  for (Parameter& parameter : asked()) known.params.push_back(std::move(parameter));
  known.metrics = recorded_metrics(known);
  AddedPoints added;
  const auto points =
      value_or_throw(formats::PointList::read({bytes, file, encoding}, known, added.warnings));
  const std::vector<AddedSet> sets = AddedRowReader(known).read(points, added.warnings);
  added.finished =
      std::ranges::count_if(sets, [](const AddedSet& set) { return set.result.has_value(); });
  added.trials = add(sets);
  return added;
}

}  // namespace tunemq
