/// What the client library throws. `what()` says what is wrong and what to do.
#pragma once

#include <stdexcept>
#include <string>

#include "schemas/base/result.hpp"

namespace tunemq {

/// The base of every exception of this library. A trial's failure is data, and is never thrown.
class Error : public std::runtime_error {
 public:
  Error(FailureCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] FailureCode code() const { return code_; }
  [[nodiscard]] Failure failure() const { return {code_, what()}; }

 private:
  FailureCode code_;
};

template <FailureCode kCode>
class ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message) : Error(kCode, message) {}
};

/// A spec or an argument is wrong. Trying again will not help.
using InvalidError = ErrorOf<FailureCode::invalid>;
/// There is no such experiment, trial, agent or blob; or the store was wiped.
using NotFoundError = ErrorOf<FailureCode::not_found>;
/// The request does not fit the present state, as with a changed spec under a name in use.
using ConflictError = ErrorOf<FailureCode::conflict>;
/// No answer came in time. The request may or may not have been carried out.
using UnreachableError = ErrorOf<FailureCode::unreachable>;
/// The broker refused the key, or wants one.
using DeniedError = ErrorOf<FailureCode::denied>;
/// The operating system refused, here or on the broker.
using SystemError = ErrorOf<FailureCode::system>;

/// The caller's own `cancelled` or `stop_token` ended the call.
class CancelledError : public UnreachableError {
 public:
  CancelledError() : UnreachableError("the call was cancelled") {}
};

/// Throws the exception that stands for the failure's code.
[[noreturn]] void throw_failure(const Failure& failure);

/// The result's value; for a failure, throws.
template <class T>
T value_or_throw(Result<T> result) {
  if (!result) throw_failure(result.failure());
  return *std::move(result);
}
inline void value_or_throw(const Result<>& result) {
  if (!result) throw_failure(result.failure());
}

}  // namespace tunemq
