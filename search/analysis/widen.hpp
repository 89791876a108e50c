/// Proposes a wider range for a parameter whose best value lies at an end of its own.
#pragma once

#include <optional>

#include "schemas/spec/space.hpp"

namespace tunemq::search {

/// A valid domain that holds every value of `domain`, and more past its upper or lower end. It
/// never crosses a bound that the numbers suggest: 0, a count's 1 or a probability's 1. Nothing if
/// the end is such a bound, or if the domain is neither a range nor a choice of three numbers or
/// more.
[[nodiscard]] std::optional<Domain> widened(const Domain& domain, bool upper);

}  // namespace tunemq::search
