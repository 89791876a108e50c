/// Lists of parameter sets to run, as CSV, JSON Lines or a JSON list.
#pragma once

#include <string>
#include <string_view>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// Makes the file's sets a spec's `initial` and their count its `trials`. A name that the spec
/// does not define becomes a choice among the values that it has in the file.
Result<> add_points(std::string_view bytes, const std::string& file_name, grammar::SpecDraft& spec);

}  // namespace tunemq::formats
