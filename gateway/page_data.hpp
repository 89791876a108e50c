/// Builds the JSON and text that the dashboard's pages read, from the API or from a report.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tunemq/client.hpp"

namespace tunemq::gateway {

/// The objectives, and for each parameter that varies, the scale that it is drawn on. `asked` has
/// the parameters that trials asked for as they ran.
[[nodiscard]] Value axes_json(const Spec& spec, const Space& asked);

/// A trial for a list of many: its curve is thinned to what a small chart can show.
[[nodiscard]] Value listed_trial_json(TrialDetail trial);

/// All of one trial, with the command that runs it again.
[[nodiscard]] Value trial_json(const Experiment& experiment, const Spec& spec,
                               const TrialDetail& trial);

/// A trial's output. With `tail`, about that many of its last bytes, after a line that says so.
[[nodiscard]] std::string read_log(const Experiment& experiment, TrialNumber number,
                                   const WorkerChoice& worker, std::optional<std::size_t> tail);

/// Keeps the first and the last report, and evenly spaced ones between them.
void thin_reports(TrialDetail& trial);

[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from,
                                      std::string_view to);

}  // namespace tunemq::gateway
