/// A whole space: names, groups and conditions, and the parameter sets that lie in it.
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

/// Checks any number of parameter sets against one space, which outlives it.
class ParamsChecker {
 public:
  explicit ParamsChecker(const Space& space);

  /// As check_params. A map in place of a group's members is taken apart.
  Result<Params> check(const Field& set, bool partial) const;

 private:
  /// By place in the space.
  using Values = std::map<std::size_t, Value>;

  Result<> collect(const Field& set, const std::string& prefix, Values& values) const;
  /// The first condition of a parameter that the values do not meet.
  [[nodiscard]] const Condition* unmet(std::size_t place, const Values& values) const;

  const Space* space_;
  std::map<std::string_view, std::size_t> places_;
  std::vector<DomainMatcher> members_;
};

}  // namespace tunemq::grammar
