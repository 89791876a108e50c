/// Reads values and parameters as they are typed in flags such as `--set` and `-p`.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::formats {

/// Splits `key=value` at its first `=`.
Result<std::pair<std::string, std::string>> split_assignment(std::string_view word);

/// Only text that starts with a bracket or a quote is read as YAML, so `a: b # c` stays whole.
Result<Value> read_inline_value(std::string_view text);

/// Turns `loguniform(1e-5,0.1)`, `int(0,100,step=10)`, `adam,sgd` or `27` into a spec's parameter.
Result<Value> read_inline_parameter(std::string_view text);

/// The numbers in such a choice or constant that are not written in their usual form, like `007`.
[[nodiscard]] std::vector<std::string> inline_spellings(std::string_view text);

}  // namespace tunemq::formats
