/// Converts between a Spec and its tree of keys, which is what users write and also what is sent
/// and stored. It also changes specs, and checks parameter sets against them.
#pragma once

#include <string>
#include <vector>

#include "../base/result.hpp"
#include "../base/value.hpp"
#include "spec.hpp"

namespace tunemq {

/// Validates a spec. The failure names the field, the cause and what to do.
Result<Spec> parse_spec(const Value& document);

/// The resolved form, with every default written out. parse_spec gives the same spec back.
[[nodiscard]] Value write_spec(const Spec& spec);

/// The JSON Schema of a spec, for editors. It knows each key, but not the rules between them.
[[nodiscard]] Value spec_schema();

/// Sets keys by dotted path, as `--set` and `update` do: `{"stop.time": "2h"}`.
Result<Spec> change_spec(const Spec& spec, const Map& changes);

/// Checks a user's parameter set against the space, and returns it in the space's order and types.
/// Unless `partial`, every active parameter but a constant must be given.
Result<Params> check_params(const Space& space, const Params& params, bool partial);

/// As check_params for a whole set, but a value of the right type may lie outside its domain, and a
/// parameter that is missing takes its `was`. Names that the space lacks are kept, at the end.
Result<Params> check_added_params(const Space& space, const Params& params);

/// What one worker of a trial reserves, and how many workers there are.
struct Needs {
  Demand demand;
  std::int64_t workers = 1;
};
/// Fails where a parameter's value is no valid amount.
Result<Needs> resolve_needs(const Spec& spec, const Params& params);

}  // namespace tunemq
