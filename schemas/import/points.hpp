/// Adds the file of `--points` to a spec: a list of parameter sets, each of which is one trial.
#pragma once

#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// Makes the file's sets a spec's `initial` and their count its `trials`. A name that the spec
/// does not define becomes a choice among the values that it has in the file.
///
/// If the spec has items, or cannot hold so many sets, it gets only their `columns`, and the draft
/// gets their `rows`.
Result<> add_points(const InputFile& file, grammar::SpecDraft& spec);

}  // namespace tunemq::formats
