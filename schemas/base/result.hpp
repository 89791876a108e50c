/// `Result<T>`, which functions return where a failure is expected, and `ensure`, which aborts
/// where one is not.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace tunemq {

/// Aborts when an invariant is broken. Stays on in every build.
void ensure(bool holds, std::string_view invariant,
            std::source_location where = std::source_location::current());

enum class FailureCode : std::uint8_t {
  invalid,      ///< The input is wrong. Trying again will not help.
  not_found,    ///< No such experiment, trial, agent or blob.
  conflict,     ///< The request does not fit the present state.
  unreachable,  ///< No answer from the broker or its store; a later try may succeed.
  denied,       ///< A key or password was refused.
  system,       ///< The operating system refused, as with a full disk.
};
constexpr auto enum_names(FailureCode /*tag*/) {
  return std::to_array<std::string_view>(
      {"invalid", "not_found", "conflict", "unreachable", "denied", "system"});
}

/// The message says what is wrong, where, and what to do.
struct Failure {
  FailureCode code = FailureCode::invalid;
  std::string message;

  static void fields(auto& self, auto& field) {
    field("code", self.code);
    field("message", self.message);
  }
};

[[nodiscard]] inline Failure invalid(std::string message) {
  return {FailureCode::invalid, std::move(message)};
}

/// A value or the reason why there is none.
template <class T = void>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Failure failure) : failure_(std::move(failure)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() & { return checked(value_); }
  const T& operator*() const& { return checked(value_); }
  /// Returns by value, so that `for (auto& item : *make())` does not dangle.
  T operator*() && { return std::move(checked(value_)); }
  T* operator->() { return &checked(value_); }
  const T* operator->() const { return &checked(value_); }
  [[nodiscard]] const Failure& failure() const { return failure_; }

 private:
  auto& checked(auto& value) const {
    ensure(value.has_value(), failure_.message);
    return *value;
  }

  std::optional<T> value_;
  Failure failure_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Failure failure) : succeeded_(false), failure_(std::move(failure)) {}

  explicit operator bool() const { return succeeded_; }
  [[nodiscard]] const Failure& failure() const { return failure_; }

 private:
  bool succeeded_ = true;
  Failure failure_;
};

}  // namespace tunemq
