/// Converts a search space of Microsoft's NNI, with the meanings that NNI's tuners give it.
#pragma once

#include <string>

#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/field.hpp"

namespace tunemq::formats {

/// Fails, naming the right flag and file, if one of NNI's files was given in place of a spec.
Result<> refuse_nni_file(const grammar::Field& root, const std::string& file_name);

/// Adds the parameters of a `search_space.json` to a spec, in place of any with the same names.
Result<> add_nni_space(const InputFile& file, grammar::SpecDraft& spec);

}  // namespace tunemq::formats
