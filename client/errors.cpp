/// Turns a Failure into the exception class of its code.

#include "tunemq/errors.hpp"

namespace tunemq {

void throw_failure(const Failure& failure) {
  switch (failure.code) {
    case FailureCode::invalid:
      throw InvalidError(failure.message);
    case FailureCode::not_found:
      throw NotFoundError(failure.message);
    case FailureCode::conflict:
      throw ConflictError(failure.message);
    case FailureCode::unreachable:
      throw UnreachableError(failure.message);
    case FailureCode::denied:
      throw DeniedError(failure.message);
    case FailureCode::system:
      break;
  }
  throw SystemError(failure.message);
}

}  // namespace tunemq
