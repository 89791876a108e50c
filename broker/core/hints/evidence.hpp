/// What hints need to know of an experiment's past. `apply` keeps it up to date, event by event,
/// and it stays small, so that no hint has to look through the trials.
///
/// Each finding is the first of its kind. The words of a hint therefore never change, and clients
/// that print each hint once can tell them apart by their text.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schemas/messages/events.hpp"

namespace tunemq::broker {

struct Experiment;

struct HintEvidence {
  struct StepOfTrial {
    TrialNumber trial = 0;
    Step step;
  };
  struct UnitOfTrial {
    TrialNumber trial = 0;
    std::string unit;  ///< Empty for a bare number.
  };
  struct NoticeOfTrial {
    TrialNumber trial = 0;
    Notice notice;
  };

  std::vector<NoticeOfTrial> notices;  ///< One of each kind.
  /// By objective or constraint: the unit that was printed first, then the first that differs.
  std::map<std::string, std::vector<UnitOfTrial>> units;

  /// Until `scores_differ`: the first few completed trials whose parameters are all different.
  std::vector<TrialNumber> equal_trials;
  bool scores_differ = false;

  Step furthest_step;  ///< Of any score.
  std::optional<StepOfTrial> first_completion;
  std::optional<StepOfTrial> past_max_step;  ///< A score so far past it that the scales differ.

  std::int64_t late_stops = 0;        ///< Trials that ended before their verdict came.
  bool scores_whole_budgets = false;  ///< Trials print one score per budget, and count no steps.
  std::optional<TrialNumber> paused_with_nothing_saved;
};

/// The most that `equal_trials` holds.
inline constexpr std::size_t kEqualTrialsKept = 5;

/// Updates `experiment.evidence` with a change that has just been applied.
void gather_evidence(Experiment& experiment, const event::Change& change);

}  // namespace tunemq::broker
