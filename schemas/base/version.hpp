/// The version of this build, which CMake passes in.
#pragma once

#include <string_view>

namespace tunemq {

/// The release, such as "1.2.0".
[[nodiscard]] std::string_view version();

}  // namespace tunemq
