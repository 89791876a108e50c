/// The choices that are resolved when a spec is submitted: the method, the limits and the rungs.
/// The journal stores them, so an experiment keeps its plan even if a later release would choose
/// another.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec.hpp"

namespace tunemq {

/// One of Hyperband's brackets.
struct BracketShape {
  std::int64_t trials = 0;
  std::vector<Step> rungs;  ///< Ascending; the last is max_step.

  static void fields(auto& self, auto& field) {
    field("trials", self.trials);
    field("rungs", self.rungs);
  }
};

/// The steps of early stopping, with nothing left at `auto`.
struct StepPlan {
  Step min_step;
  Step max_step;
  /// How many trials can run at once. Brackets are sized by this to fit a `budget`.
  std::int64_t slots = 1;
  std::vector<BracketShape> brackets;  ///< For Hyperband: those of one round.

  static void fields(auto& self, auto& field) {
    field("min_step", self.min_step);
    field("max_step", self.max_step);
    field("slots", self.slots);
    field("brackets", self.brackets);
  }
};

struct SearchPlan {
  SearchMethod method = SearchMethod::random;  ///< Never `automatic`.
  bool learns = false;                         ///< Its proposals depend on results.
  /// The number of sets in a finite space, at most INT64_MAX.
  std::optional<std::int64_t> space_size;
  std::optional<std::int64_t> sets;         ///< How many to try at most; absent is unlimited.
  std::optional<std::int64_t> concurrency;  ///< The spec's, or a default if the sampler learns.
  /// Absent without early stopping, or if the steps are unknown until a trial completes.
  std::optional<StepPlan> steps;
  std::optional<std::string> cost;  ///< `seconds` or a metric, if the sampler weighs cost.

  static void fields(auto& self, auto& field) {
    field("method", self.method);
    field("learns", self.learns);
    field("space_size", self.space_size);
    field("sets", self.sets);
    field("concurrency", self.concurrency);
    field("steps", self.steps);
    field("cost", self.cost);
  }
};

}  // namespace tunemq
