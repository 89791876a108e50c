#include "schemas/base/version.hpp"

namespace tunemq {

std::string_view version() { return TUNEMQ_VERSION; }

}  // namespace tunemq
