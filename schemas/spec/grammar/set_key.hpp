/// Changes a spec before it is validated, by dotted paths as in `--set stop.time=2h`.
#pragma once

#include <string>
#include <string_view>

#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// Sets the key at a dotted path, and makes any maps on the way to it.
Result<> set_key(Value& document, std::string_view path, Value value);

/// As set_key. Errors about the key will then name `location`, such as a flag.
Result<> override_key(SpecDraft& draft, const std::string& path, Value value,
                      const std::string& location);

/// Defines a parameter, in place of any with that name.
void add_parameter(SpecDraft& draft, const std::string& name, Value parameter,
                   const std::string& location);

/// Records how the user wrote a parameter's numbers. These come before any that it had.
void add_spellings(SpecDraft& draft, const std::string& name, const Spellings& spellings);

}  // namespace tunemq::grammar
