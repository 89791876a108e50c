/// Reads back a spec that was validated once, when it was submitted.
#pragma once

#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// Reads what `write_spec` wrote, in this release or any other. It applies no rule and no limit,
/// so a rule that was tightened since cannot refuse a stored experiment, and it skips keys that it
/// does not know, so a later release may add some. It fails only for a value of the wrong type.
/// An absent key means what it meant before the key existed: no `capture` is `none`.
Result<Spec> read_stored_spec(const Value& stored);

}  // namespace tunemq
