/// What users read back of a whole experiment.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trial_records.hpp"

namespace tunemq {

/// The runs of one parameter set, those of `confirm` included.
struct SetRecord {
  std::int64_t set = 0;
  Params params;
  std::vector<TrialNumber> trials;
  std::int64_t runs = 0;            ///< Those of `trials` that completed.
  std::optional<double> mean;       ///< Of their scores.
  std::optional<double> deviation;  ///< Their sample standard deviation, from two runs on.

  static void fields(auto& self, auto& field) {
    field("set", self.set);
    field("params", self.params);
    field("trials", self.trials);
    field("runs", self.runs);
    field("mean", self.mean);
    field("deviation", self.deviation);
  }
};

/// The parameter set to use, and an estimate of its true score that luck does not flatter.
struct Recommendation {
  Params params;
  double score = 0;
  double error = 0;       ///< The standard error of `score`; 0 where there is no sign of noise.
  TrialNumber trial = 0;  ///< The best trial that ran these parameters.

  static void fields(auto& self, auto& field) {
    field("params", self.params);
    field("score", self.score);
    field("error", self.error);
    field("trial", self.trial);
  }
};

/// Whether more trials are likely to find a better set.
struct Outlook {
  bool more_trials_pay = false;
  std::string text;  ///< The same as a sentence, with its reason.

  static void fields(auto& self, auto& field) {
    field("more_trials_pay", self.more_trials_pay);
    field("text", self.text);
  }
};

/// A stretch of an experiment in which the space, the command, the code and the data were the same.
struct Revision {
  std::int64_t revision = 1;
  TrialNumber first_trial = 0;       ///< The number of the first trial created since it began.
  Seconds time{};                    ///< The Unix time at which it began.
  std::vector<std::string> changes;  ///< What differs from the revision before, a line each.

  static void fields(auto& self, auto& field) {
    field("revision", self.revision);
    field("first_trial", self.first_trial);
    field("time", self.time);
    field("changes", self.changes);
  }
};

/// A histogram of durations.
struct Histogram {
  std::vector<double> bounds;        ///< Upper bounds in seconds, ascending.
  std::vector<std::int64_t> counts;  ///< One for each bound, and one for the rest. Not cumulative.
  Seconds sum{};

  static void fields(auto& self, auto& field) {
    field("bounds", self.bounds);
    field("counts", self.counts);
    field("sum", self.sum);
  }
};

/// The items of a batch: a blob in the format of schemas/spec/items.hpp.
struct ItemList {
  BlobRef blob;
  std::int64_t count = 0;

  static void fields(auto& self, auto& field) {
    field("blob", self.blob);
    field("count", self.count);
  }
};

/// An experiment that another one names under `after`, as it stood when it had completed.
struct Input {
  std::string name;
  ExperimentId id;
  std::string version;              ///< Changes whenever its outputs do. It can be part of a path.
  std::optional<TrialNumber> best;  ///< Absent for a batch, all of whose jobs are handed on.

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("id", self.id);
    field("version", self.version);
    field("best", self.best);
  }
};

enum class ExperimentState : std::uint8_t { running, paused, completed, failed, cancelled };
constexpr auto enum_names(ExperimentState /*tag*/) {
  return std::to_array<std::string_view>({"running", "paused", "completed", "failed", "cancelled"});
}
constexpr bool is_finished(ExperimentState state) { return state >= ExperimentState::completed; }

struct ExperimentStatus {
  std::string name;
  ExperimentId id;
  ExperimentState state = ExperimentState::running;
  std::optional<std::string> reason;           ///< Why it ended.
  std::string search;                          ///< The sampler in use.
  std::optional<std::int64_t> trials;          ///< How many are planned, if that is known.
  std::map<std::string, std::int64_t> counts;  ///< Of trials, for every TrialState by name.
  std::optional<TrialRecord> best;
  std::vector<TrialRecord> running;    ///< The first 64.
  std::optional<std::string> waiting;  ///< Why no further trial starts now.
  bool unplaceable = false;  ///< Agents are connected, but none of them could ever run its trials.
  std::vector<std::string> hints;       ///< Signs that it may not do what its user wants.
  Seconds created{};                    ///< Unix time.
  Seconds seconds{};                    ///< How long it has had trials running.
  std::optional<Seconds> seconds_left;  ///< An estimate. Absent while nothing runs or can start.
  std::int64_t seq = 0;                 ///< The number of its latest event.
  std::optional<std::string> owner;     ///< The name of the key that submitted it.
  std::int64_t size = 0;  ///< Bytes of its events, logs, checkpoints and artifacts, uncompressed.
  std::optional<Seconds> ended;  ///< The Unix time at which it ended.
  std::int64_t revision = 1;
  std::vector<Revision> revisions;  ///< The latest 100.
  /// These two come from an analysis of the results. See request::GetStatus::analyse.
  std::optional<Recommendation> recommended;
  std::optional<Outlook> outlook;
  Seconds trial_seconds{};             ///< The run times of all its ended attempts, added up.
  std::optional<Histogram> run_times;  ///< Of the jobs of a batch that have completed or failed.
  std::vector<std::string> after;      ///< The experiments that it waits for, or waited for.
  bool files_pruned = false;           ///< Its logs, checkpoints and artifacts so far were deleted.

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("id", self.id);
    field("state", self.state);
    field.nullable("reason", self.reason);
    field("search", self.search);
    field.nullable("trials", self.trials);
    field("counts", self.counts);
    field.nullable("best", self.best);
    field("running", self.running);
    field.nullable("waiting", self.waiting);
    field("unplaceable", self.unplaceable);
    field("hints", self.hints);
    field("created", self.created);
    field("seconds", self.seconds);
    field.nullable("seconds_left", self.seconds_left);
    field("seq", self.seq);
    field("owner", self.owner);
    field("size", self.size);
    field("ended", self.ended);
    field("revision", self.revision);
    field("revisions", self.revisions);
    field("recommended", self.recommended);
    field("outlook", self.outlook);
    field("trial_seconds", self.trial_seconds);
    field("run_times", self.run_times);
    field("after", self.after);
    field("files_pruned", self.files_pruned);
  }
};

/// One entry of an experiment's journal, as clients see it.
struct Event {
  std::int64_t seq = 0;  ///< Counts from 1, with no gap.
  std::string type;
  Seconds time{};                    ///< Unix time.
  Map data;                          ///< The whole event, these three fields included.
  std::optional<TrialRecord> trial;  ///< The record of a `trial_finished` event.
};

}  // namespace tunemq
