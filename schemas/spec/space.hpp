/// The parameters of an experiment and the values that each may take.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "../base/value.hpp"

namespace tunemq {

struct Constant {
  Value value;
};

struct Choice {
  List values;                  ///< As written; distinct and never empty.
  std::vector<double> weights;  ///< One for each value, or empty for equal ones.

  /// Numbers are an ordered choice: searchers treat neighbours in size as alike.
  [[nodiscard]] bool ordered() const;
};

/// Both ends are included. With a step, the values are `low + k * step`.
struct RealRange {
  double low = 0;
  double high = 1;
  bool log = false;
  std::optional<double> step;
};

/// Both ends are included. The values are `low + k * step`.
struct IntRange {
  std::int64_t low = 0;
  std::int64_t high = 1;
  bool log = false;
  std::int64_t step = 1;
};

/// With `log`, the logarithm of the value is normal. With a step, values are its multiples.
struct Normal {
  double mean = 0;
  double deviation = 1;
  bool log = false;
  std::optional<double> step;
};

using Domain = std::variant<Constant, Choice, RealRange, IntRange, Normal>;

/// Holds when the named parameter is active and has one of the values.
struct Condition {
  std::string parameter;
  List values;
};

struct Parameter {
  std::string name;
  Domain domain;
  std::vector<Condition> when;  ///< All must hold.
  std::optional<Value> was;     ///< The value that trials had before this parameter was added.
  /// Trials ask for it while they run, so any of them may lack it. No spec declares such a one.
  bool asked = false;

  /// `drawn` holds the active parameters that come before this one.
  [[nodiscard]] bool is_active(const Params& drawn) const;
};

/// In the order written, except that a parameter comes after those that its conditions name.
using Space = std::vector<Parameter>;

}  // namespace tunemq
