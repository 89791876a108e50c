/// Compares two specs of one experiment, and says what each difference means for its results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schemas/spec/spec.hpp"

namespace tunemq {

struct SpecChange {
  enum class Kind : std::uint8_t {
    free,       ///< Budgets, resources and the like, which may change at any time.
    amendment,  ///< `initial`, `search` and `early_stopping`, which need `--amend`.
    revision,   ///< The space and the command, which need `--amend` and begin a revision.
    fixed,      ///< The objectives, `repeats` and others that give stored scores their meaning.
  };
  Kind kind = Kind::free;
  std::string key;   ///< The dotted path, such as `params.lr`.
  std::string text;  ///< One line with the key, the old value and the new one.
};

/// Every difference but the name. A seed that `after` leaves out is none.
[[nodiscard]] std::vector<SpecChange> spec_changes(const Spec& before, const Spec& after);

/// Whether a spec is a batch that runs only its `initial`, as `--points` makes it.
[[nodiscard]] bool is_list_of_jobs(const Spec& spec);

/// Whether such a spec has changed in its jobs, which may now be items, and in nothing else that
/// needs `--amend`.
[[nodiscard]] bool changes_only_jobs(const Spec& before, const Spec& after);

}  // namespace tunemq
