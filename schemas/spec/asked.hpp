/// Checks what a running trial asks for or attaches to itself. The agent and the broker share it.
#pragma once

#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/spec/space.hpp"

namespace tunemq {

/// Checks the name, and reads the domain as a spec would write it, or as the text of `-p`, such as
/// `loguniform(1e-5,0.1)`. The failure names the parameter.
Result<Domain> read_asked_domain(std::string_view name, const Value& domain);

/// The long form, which is the same for equal domains. read_asked_domain gives the domain back.
[[nodiscard]] Value write_domain(const Domain& domain);

/// The failure for a trial that asks for one name in two domains, both as write_domain gives them.
[[nodiscard]] Failure second_domain(std::string_view name, const Value& first, const Value& second);

/// Sets `added` in `attrs`. It fails, and changes nothing, if they would then pass a limit.
Result<> merge_attrs(Map& attrs, const Map& added);

}  // namespace tunemq
