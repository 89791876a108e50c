/// From a file's bytes to a spec, in two steps, so that flags can change it in between.
#pragma once

#include <string>
#include <string_view>

#include "schemas/import/wandb.hpp"
#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::formats {

/// The root is a map of a spec's keys, not yet validated. A W&B sweep comes back converted.
Result<grammar::SpecDraft> read_spec_draft(std::string_view bytes, const std::string& file_name,
                                           const Variables& variables = {});

/// Validates it, and turns its warnings_unless_set into warnings. `file_name` gives the default
/// name, and may be empty.
Result<Spec> validate_draft(grammar::SpecDraft& document, const std::string& file_name);

/// A name such as /dev/fd/63 gives an experiment neither its name nor its folder.
[[nodiscard]] bool is_pipe_name(std::string_view file_name);

}  // namespace tunemq::formats
