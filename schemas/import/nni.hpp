/// Search spaces of Microsoft's NNI, with the meanings that its tuners give them.
#pragma once

#include <string>
#include <string_view>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

[[nodiscard]] bool is_nni_space(const Map& keys);

/// Adds the parameters of a `search_space.json` to a spec, in place of any with the same names.
Result<> add_nni_space(std::string_view bytes, const std::string& file_name,
                       grammar::SpecDraft& spec);

}  // namespace tunemq::formats
