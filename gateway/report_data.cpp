#include "gateway/report_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "client/hidden_env.hpp"
#include "gateway/page_data.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::size_t kMaxDetailed = 2000;
constexpr std::size_t kMaxLogs = 200;
constexpr std::size_t kLogBytes = std::size_t{16} << 10U;
constexpr std::int64_t kRecordsPerRead = 1000;
/// For the keys of the whole, and for the sentences about what was left out.
constexpr std::size_t kFrameBytes = 20'000;
/// For the comma after an entry, and its key if that is a trial's number.
constexpr std::size_t kEntryBytes = 12;

/// The most that each part may take, in hundredths of the room that is left when its turn comes.
constexpr std::size_t kSummaryPercent = 5;
constexpr std::size_t kFailuresPercent = 30;
constexpr std::size_t kRecordsPercent = 65;
constexpr std::size_t kLogsPercent = 40;

/// Every `<` is escaped, so that no text from a user can close the script element.
std::string script_json(const Value& value) { return replace_all(to_json(value), "<", "\\u003c"); }

/// Counts the bytes that a report has left, of which each part may take only a share.
class ByteBudget {
 public:
  explicit ByteBudget(std::size_t bytes) : left_(bytes) {}

  void start_part(std::size_t percent) { left_for_part_ = left_ / 100 * percent; }

  /// Counts the value against the present part if it fits, and says whether it did.
  [[nodiscard]] bool take(const Value& value) {
    const std::size_t bytes = script_json(value).size() + kEntryBytes;
    if (bytes > left_for_part_) return false;
    left_for_part_ -= bytes;
    left_ -= bytes;
    return true;
  }

 private:
  std::size_t left_;
  std::size_t left_for_part_ = 0;
};

std::int64_t count_of(const ExperimentStatus& status, TrialState state) {
  const auto found = status.counts.find(std::string(name_of(state)));
  return found == status.counts.end() ? 0 : found->second;
}

class ReportCollector {
 public:
  ReportCollector(const Experiment& experiment, std::size_t max_bytes)
      : experiment_(experiment),
        status_(experiment.status()),
        spec_(with_hidden_env(experiment.spec())),
        budget_(max_bytes - kFrameBytes) {
    for (const auto& [state, count] : status_.counts) trial_count_ += count;
  }

  Map collect(const Client& client) && {
    const std::vector<ErrorGroup> errors = experiment_.errors();
    const std::vector<TrialRecord> front = experiment_.front();
    add_document("status", to_value(status_));
    add_document("spec", write_spec(spec_));
    add_document("axes", axes_json(spec_, experiment_.asked()));
    add_list("errors", "kinds of error", errors);
    add_list("front", "trials of the Pareto front", front);
    add_list("agents", "agents", client.agents());
    add_list("sets", "parameter sets", read_sets());
    data_.append("importances", fitting_importances());

    choose_notable(errors, front);
    choose_records();
    const std::vector<TrialNumber> order = trials_by_interest();
    add_logs(order);
    add_details(order);
    List records;
    for (auto& [number, record] : records_) records.push_back(std::move(record));
    data_.append("records", std::move(records));
    data_.append("time", io::unix_time().count());
    data_.append("left_out", to_value(left_out_));
    return std::move(data_);
  }

 private:
  [[nodiscard]] const char* noun() const { return spec_.is_batch() ? "jobs" : "trials"; }

  /// Adds a map whose keys the pages expect. If it is too large, its largest values are emptied.
  void add_document(const std::string& key, Value document) {
    budget_.start_part(kSummaryPercent);
    while (!budget_.take(document)) {
      Map& fields = *document.get_if<Map>();
      const auto size = [](const Map::Entry& field) { return script_json(field.second).size(); };
      const auto& [name, largest] = *std::ranges::max_element(fields, {}, size);
      left_out_.push_back(fmt::format("'{}' of the {} is too large to include.", name, key));
      fields.set(name, largest.get_if<List>() == nullptr ? Value() : Value(List{}));
    }
    data_.append(key, std::move(document));
  }

  template <class T>
  void add_list(const std::string& key, std::string_view what, const std::vector<T>& items) {
    budget_.start_part(kSummaryPercent);
    List kept;
    for (const T& item : items) {
      Value value = to_value(item);
      if (!budget_.take(value)) break;
      kept.push_back(std::move(value));
    }
    if (kept.size() < items.size()) {
      left_out_.push_back(fmt::format("It holds {} of {} {}.", kept.size(), items.size(), what));
    }
    data_.append(key, std::move(kept));
  }

  /// The best first.
  [[nodiscard]] std::vector<SetRecord> read_sets() const {
    std::vector<SetRecord> sets;
    if (spec_.is_batch() || (spec_.repeats == 1 && spec_.confirm == 0)) return sets;
    for (const SetRecord& set : experiment_.sets()) sets.push_back(set);
    std::ranges::stable_sort(sets, {}, [&](const SetRecord& set) {
      return std::pair{!set.mean, spec_.objectives.front().loss(set.mean.value_or(0))};
    });
    return sets;
  }

  Value fitting_importances() {
    if (spec_.is_batch()) return Map{};
    budget_.start_part(kSummaryPercent);
    Value importances = to_value(experiment_.importances());
    if (budget_.take(importances)) return importances;
    left_out_.emplace_back("The importances are too many to include.");
    return Map{};
  }

  /// The trials that a reader opens first: the best, one for each cause of failure, the front.
  void choose_notable(const std::vector<ErrorGroup>& errors,
                      const std::vector<TrialRecord>& front) {
    if (status_.best) notable_.push_back(status_.best->trial);
    if (status_.recommended) notable_.push_back(status_.recommended->trial);
    for (const ErrorGroup& group : errors) notable_.push_back(group.trials.front());
    for (const TrialRecord& trial : front) notable_.push_back(trial.trial);
    notable_.resize(std::min(notable_.size(), kMaxLogs));
  }

  /// Says whether the report holds the record now.
  bool add_record(const TrialRecord& record) {
    if (records_.contains(record.trial)) return true;
    Value value = to_value(record);
    if (!budget_.take(value)) return false;
    records_.emplace(record.trial, std::move(value));
    return true;
  }

  /// The notable trials and the failures, then those that ran last, and then those that wait.
  void choose_records() {
    budget_.start_part(kFailuresPercent);
    for (const TrialNumber number : notable_) add_record(experiment_.trial(number).record);
    if (count_of(status_, TrialState::failed) > 0) {
      add_records(experiment_.trials_where({.states = {TrialState::failed}}));
    }
    budget_.start_part(kRecordsPercent);
    if (add_records_before(first_waiting())) add_records(experiment_.trials(first_waiting()));
    if (std::ssize(records_) >= trial_count_) return;
    left_out_.push_back(
        fmt::format("It holds the records of {} of {} {}: {}the failures, then the latest. "
                    "The figures above count them all, and `tunemq results` lists them all.",
                    records_.size(), trial_count_, noun(), spec_.is_batch() ? "" : "the best, "));
  }

  /// Trials start in order, so those that wait are about the last.
  [[nodiscard]] TrialNumber first_waiting() const {
    return trial_count_ - count_of(status_, TrialState::waiting);
  }

  void add_records(Stream<TrialRecord> records) {
    for (const TrialRecord& record : records) {
      if (record.trial >= trial_count_ || !add_record(record)) return;
    }
  }

  /// Goes backwards, and says whether all fitted.
  bool add_records_before(TrialNumber end) {
    for (; end > 0; end -= kRecordsPerRead) {
      const TrialNumber from = std::max<TrialNumber>(0, end - kRecordsPerRead);
      auto stream = experiment_.trials(from);
      std::vector<TrialRecord> page;
      while (from + std::ssize(page) < end) {
        auto record = stream.next();
        if (!record) break;
        page.push_back(*std::move(record));
      }
      const auto fits = [&](const TrialRecord& record) { return add_record(record); };
      if (!std::all_of(page.rbegin(), page.rend(), fits)) return false;
    }
    return true;
  }

  /// The trials whose records it holds: the notable ones, then the latest that ran, then the rest.
  [[nodiscard]] std::vector<TrialNumber> trials_by_interest() const {
    std::vector<TrialNumber> order;
    std::set<TrialNumber> seen;
    const auto add = [&](TrialNumber number) {
      if (records_.contains(number) && seen.insert(number).second) order.push_back(number);
    };
    std::ranges::for_each(notable_, add);
    const auto waiting = records_.lower_bound(first_waiting());
    const auto add_entry = [&](const auto& entry) { add(entry.first); };
    std::for_each(std::make_reverse_iterator(waiting), records_.rend(), add_entry);
    std::for_each(waiting, records_.end(), add_entry);
    return order;
  }

  void add_logs(const std::vector<TrialNumber>& order) {
    budget_.start_part(kLogsPercent);
    const bool has_logs = spec_.runs_on_agents();
    Map logs;
    for (const TrialNumber number : order) {
      if (!has_logs || logs.size() == kMaxLogs) break;
      Value log = read_log(experiment_, number, {}, kLogBytes);
      if (!budget_.take(log)) break;
      logs.append(std::to_string(number), std::move(log));
    }
    if (has_logs && logs.size() < order.size()) {
      left_out_.push_back(fmt::format("It has the logs of {} {}.", logs.size(), noun()));
    }
    data_.append("logs", std::move(logs));
  }

  void add_details(const std::vector<TrialNumber>& order) {
    budget_.start_part(100);
    Map details;
    for (const TrialNumber number : order) {
      if (details.size() == kMaxDetailed) break;
      TrialDetail trial = experiment_.trial(number);
      thin_reports(trial);
      Value detail = trial_json(experiment_, spec_, trial);
      detail.get_if<Map>()->erase("record");
      if (!budget_.take(detail)) break;
      details.append(std::to_string(number), std::move(detail));
    }
    if (details.size() < order.size()) {
      left_out_.push_back(
          fmt::format("It has the curves and attempts of {} {}.", details.size(), noun()));
    }
    data_.append("details", std::move(details));
  }

  const Experiment& experiment_;
  ExperimentStatus status_;
  Spec spec_;
  std::int64_t trial_count_ = 0;
  ByteBudget budget_;
  Map data_;
  std::vector<TrialNumber> notable_;
  std::map<TrialNumber, Value> records_;
  std::vector<std::string> left_out_;
};

}  // namespace

std::string report_json(const Client& client, const Experiment& experiment, std::size_t max_bytes) {
  return script_json(ReportCollector{experiment, max_bytes}.collect(client));
}

}  // namespace tunemq::gateway
