/// Matches the path of a request against the patterns of routes.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "gateway/http/messages.hpp"
#include "schemas/base/text.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::gateway {

using Path = std::span<const std::string>;

/// In `pattern`, `*` stands for any one segment.
inline bool path_starts_with(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() >= pattern.size() &&
         std::ranges::equal(pattern, path.first(pattern.size()),
                            [](auto wanted, const auto& given) {
                              return wanted == "*" ? !given.empty() : wanted == given;
                            });
}

inline bool path_is(Path path, std::initializer_list<std::string_view> pattern) {
  return path.size() == pattern.size() && path_starts_with(path, pattern);
}

inline std::string path_text(Path path) { return join({path.begin(), path.end()}, "/"); }

[[noreturn]] inline void throw_no_route(const Request& request) {
  throw NotFoundError("there is nothing at /" + path_text(request.path));
}

}  // namespace tunemq::gateway
