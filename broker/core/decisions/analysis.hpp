/// The analysis of a search's results. It fits a model, so it is made outside the core, and only
/// when someone wants it. The latest one is kept in the experiment's summary.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "broker/core/state.hpp"
#include "search/analysis/advice.hpp"

namespace tunemq::broker {

struct AnalysisRequest {
  ExperimentId experiment;
  std::int64_t results_seq = 0;
  std::shared_ptr<const Spec> spec;
  std::vector<search::Observation> history;  ///< Of a long search, its best sets and a sample.
  std::int64_t sets = 0;
};

struct AnalysisAnswer {
  ExperimentId experiment;
  std::int64_t results_seq = 0;
  search::Advice advice;
};

[[nodiscard]] bool has_results_to_analyse(const Experiment& experiment);

/// An analysis that knows the results up to event `results_seq`. If there is none yet, this gives
/// null, and one is asked for in the same turn.
[[nodiscard]] const Analysis* analysis_since(const State& state, LoadedExperiment& experiment,
                                             std::int64_t results_seq);

/// Asks for the analysis that is wanted, unless one is being made.
[[nodiscard]] std::optional<AnalysisRequest> request_analysis(LoadedExperiment& experiment);
/// The part that takes long.
[[nodiscard]] AnalysisAnswer analyse(const AnalysisRequest& request);
void on_analysis(State& state, const AnalysisAnswer& answer);

}  // namespace tunemq::broker
