/// The names that an experiment may have, and the one that it gets when its spec gives none.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schemas/spec/spec.hpp"

namespace tunemq::grammar {

/// Why `name` cannot be an experiment's name, if it cannot.
[[nodiscard]] std::optional<std::string> experiment_name_problem(std::string_view name);

/// The first valid name among `preferred`, the name of the program and the name of the function.
[[nodiscard]] std::optional<std::string> default_experiment_name(const Spec& spec,
                                                                 std::string_view preferred);

/// The file name in `path`, without its last extension.
[[nodiscard]] std::string stem_of(std::string_view path);

/// Whether a command's word names a Python interpreter, such as `/usr/bin/python3.11`.
[[nodiscard]] bool is_python(std::string_view word);

}  // namespace tunemq::grammar
