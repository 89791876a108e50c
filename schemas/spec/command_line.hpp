/// Fills in the placeholders of a spec's `command` and `trial_name`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../messages/trial_records.hpp"
#include "spec.hpp"

namespace tunemq {

/// The values of the placeholders that are not parameters.
struct TrialContext {
  TrialNumber trial = 0;
  std::int64_t seed = 0;
  std::string trial_dir;
  std::string params_file;
  std::string workdir;
  std::optional<Step> budget;
  std::optional<std::string> checkpoint;
  std::string config;              ///< The path of the trial's copy of the spec's `config`.
  std::optional<Spelled> spelled;  ///< The trial's own spellings, which come before the spec's.
};

/// The words to run. A word whose value is absent is dropped whole.
[[nodiscard]] std::vector<std::string> expand_command(const Spec& spec, const Params& params,
                                                      const TrialContext& context);

/// The JSON of `{params_json}`, and of the file that `{params_file}` names.
[[nodiscard]] std::string params_text(const Spec& spec, const Params& params);

/// Whether the command has `{name}`, such as `params_file`.
[[nodiscard]] bool uses_placeholder(const Spec& spec, std::string_view name);

/// The display name, if the spec has `trial_name`.
[[nodiscard]] std::optional<std::string> expand_trial_name(const Spec& spec, const Params& params,
                                                           const TrialContext& context);

/// Fills in the placeholders of a file's text. A line whose value is absent is dropped whole, and
/// braces around any other name stay, since files have many uses for them.
[[nodiscard]] std::string expand_template(const Spec& spec, const Params& params,
                                          const TrialContext& context, std::string_view text);

/// A parameter's value as the text of its `PARAM_<name>` variable. A number keeps the spelling that
/// the user gave it, which can depend on the trial: two rows of points may hold `3.1` and `3.10`.
[[nodiscard]] std::string parameter_text(const Spec& spec, std::string_view name,
                                         const Value& value, TrialNumber trial = -1,
                                         const std::optional<Spelled>& spelled = {});

/// `PARAM_<name>`, with `_` for each character that a shell forbids.
[[nodiscard]] std::string parameter_variable(std::string_view name);

/// One line that a POSIX shell splits back into `words`.
[[nodiscard]] std::string quote_words(const std::vector<std::string>& words);

}  // namespace tunemq
