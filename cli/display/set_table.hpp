/// Parameter sets as rows, for `results --by-set`.
#pragma once

#include <vector>

#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::cli {

/// Constants are left out, and floats have six digits.
void print_set_table(const Spec& spec, const std::vector<SetRecord>& sets);
void print_set_csv(const Spec& spec, const std::vector<SetRecord>& sets);

}  // namespace tunemq::cli
