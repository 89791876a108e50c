/// Reads and writes a parameter's domain, which is the values that it may take. The long form of a
/// domain is a map such as `{uniform: [0, 1]}`; a list or a scalar is short for a choice or a
/// constant.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>

#include "schemas/spec/grammar/field.hpp"
#include "schemas/spec/space.hpp"

namespace tunemq::grammar {

/// The keys of a parameter's long form, and of a group.
[[nodiscard]] Keywords parameter_keys();
/// The JSON Schema of a parameter or a group, which refers to itself as `#/$defs/parameter`.
[[nodiscard]] Map parameter_schema();

/// A list, a scalar, or a long form. Reading `when` and `was` is left to the caller.
Result<Domain> read_domain(const Field& field);
/// The long form.
[[nodiscard]] Map long_form_of(const Domain& domain);
/// The shortest form.
[[nodiscard]] Value abbreviate_domain(const Domain& domain);

/// Whether text has the form `uniform(...)`, with any kind of domain for its name.
[[nodiscard]] bool is_call(std::string_view text);

/// Text that two values share only if they are equal.
[[nodiscard]] std::string equality_key(const Value& value);

/// Finds a user's values in a domain, which outlives it.
class DomainMatcher {
 public:
  explicit DomainMatcher(const Domain& domain);

  /// The domain's own form of the value: `1.0` for `1` in a range of floats.
  Result<Value> match(const Field& field) const;
  /// As `match`, but a value of the domain's type may lie outside it.
  Result<Value> match_type(const Field& field) const;

 private:
  const Domain* domain_;
  std::unordered_map<std::string, const Value*> listed_;
};

}  // namespace tunemq::grammar
