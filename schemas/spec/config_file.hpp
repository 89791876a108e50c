/// Makes a trial's copy of the file that the spec's `config` names. Nothing here touches a file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

struct TrialConfig {
  std::string text;
  /// Lists the parameters that the file does not mention, which the program may therefore ignore.
  std::optional<std::string> warning;
};

/// `base` is the content of the file. A name that ends in `.json`, `.jsonc` or `.json5` is JSON,
/// and any other is YAML.
Result<TrialConfig> make_trial_config(const Spec& spec, std::string_view base, const Params& params,
                                      const TrialContext& context);

/// Tries every parameter of the space on `base`, before any trial runs. Gives the warning, if any.
Result<std::optional<std::string>> check_config(const Spec& spec, std::string_view base);

}  // namespace tunemq
