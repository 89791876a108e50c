/// Fingerprints the code and the data that a spec's trials run, so that the broker can tell when
/// they have changed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The Unix times between which trials ran in the spec's own folder.
struct TrialPeriod {
  Seconds start{};
  Seconds end{};
};

/// By path, a hash of the `config`, of each file that the command or the script names, and of the
/// code that those import or name in turn. The spec's `workdir` is absolute.
///
/// What trials write is left out: the target of a redirection or of an option such as `--output`,
/// and any file that is not code and was last written within `trials_ran`.
[[nodiscard]] std::map<std::string, std::string> hash_programs(
    const Spec& spec, std::optional<TrialPeriod> trials_ran = std::nullopt);

}  // namespace tunemq
