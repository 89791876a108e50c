/// Goes from a file's bytes to a spec in two steps, so that flags can change the draft in between.
#pragma once

#include <string>
#include <string_view>

#include "schemas/import/encoding.hpp"
#include "schemas/import/wandb.hpp"
#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::formats {

/// Reads a spec's keys without validating them. A W&B sweep is converted to a spec.
Result<grammar::SpecDraft> read_spec_draft(const InputFile& file,
                                           const VariableLookup& variables = {});

/// Validates the draft, and completes its warnings. `file_name` gives the default name, and may be
/// empty.
Result<Spec> validate_draft(grammar::SpecDraft& draft, const std::string& file_name);

/// Whether the spec came through a pipe, such as /dev/fd/63. Its path then gives the experiment
/// neither a name nor a folder.
[[nodiscard]] bool is_pipe_name(std::string_view file_name);

}  // namespace tunemq::formats
