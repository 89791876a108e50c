/// Reads and writes `params`, with its groups and conditions, and checks parameter sets against it.
#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "schemas/spec/grammar/domains.hpp"
#include "schemas/spec/grammar/rule.hpp"
#include "schemas/spec/space.hpp"

namespace tunemq::grammar {

/// The rule for `params`. Groups are written back as dotted names.
[[nodiscard]] Rule<Space> space();

[[nodiscard]] Keywords parameter_names(const Space& space);

/// Why `name` cannot be the name of a parameter or of an item, if it cannot.
[[nodiscard]] std::optional<std::string> parameter_name_problem(std::string_view name);

/// Checks any number of parameter sets against one space, which outlives it.
class ParamsChecker {
 public:
  explicit ParamsChecker(const Space& space);

  /// As check_params. A map in place of a group's members is taken apart.
  Result<Params> check(const Field& set, bool partial) const;
  /// As check_added_params.
  Result<Params> check_added(const Field& set) const;

 private:
  /// By the parameter's index in the space.
  using Values = std::map<std::size_t, Value>;

  /// With `unknown`, values may lie outside their domains, and other names are put there.
  Result<> collect(const Field& set, const std::string& prefix, Values& values,
                   Params* unknown) const;
  Result<Value> match(std::size_t index, const Field& field, bool outside) const;
  /// Gives each active parameter that has no value its constant, or with `use_was` its `was`.
  Result<> complete(const Field& set, bool use_was, Values& values) const;
  Result<Params> in_order(const Field& set, const Values& values) const;
  [[nodiscard]] const Condition* first_unmet_condition(std::size_t index,
                                                       const Values& values) const;

  const Space* space_;
  std::map<std::string_view, std::size_t> indices_;
  std::vector<DomainMatcher> matchers_;
};

}  // namespace tunemq::grammar
