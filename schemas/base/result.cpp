#include "schemas/base/result.hpp"

#include <cstdio>
#include <cstdlib>

namespace tunemq {

void ensure(bool holds, std::string_view invariant, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "tunemq: internal error at %s:%u: %.*s\n", where.file_name(), where.line(),
               static_cast<int>(invariant.size()), invariant.data());
  std::abort();
}

}  // namespace tunemq
