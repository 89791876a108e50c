/// Identifiers and quantities that must not be mixed up with bare strings and numbers.
#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

namespace tunemq {

/// A span of time. A point in time is the span since the Unix epoch, or since a monotonic clock's
/// start.
using Seconds = std::chrono::duration<double>;

/// Counts from 0 within an experiment.
using TrialNumber = std::int64_t;

/// Hex digits in an Id: the most that a std::string holds without allocating.
inline constexpr std::size_t kIdDigits = 15;

/// A random, opaque identifier. Random ones stay distinct after a store was wiped or rolled back.
template <class Tag>
struct Id {
  std::string text;
  auto operator<=>(const Id&) const = default;
};

/// Identifies an experiment, and stays the same when the experiment is renamed.
using ExperimentId = Id<struct ExperimentTag>;
/// Identifies an agent process. An agent that restarts gets a new one.
using AgentId = Id<struct AgentTag>;
/// Identifies one worker process of one attempt at a trial.
using WorkerId = Id<struct WorkerTag>;

/// A position in training, such as an epoch. May be fractional; a whole one is written as `27`.
struct Step {
  double value = 0;
  auto operator<=>(const Step&) const = default;
};

/// A quantity of cores, devices or a custom resource. Fixed-point, so that shares add up exactly.
struct Amount {
  static constexpr std::int64_t kUnitsPerWhole = 10'000;
  std::int64_t units = 0;

  static constexpr Amount whole(std::int64_t count) { return {count * kUnitsPerWhole}; }
  /// Rounds down, so that six sixths fit in one.
  static constexpr Amount of(double number) {
    return {static_cast<std::int64_t>((number * kUnitsPerWhole) + 1e-6)};
  }
  [[nodiscard]] constexpr double number() const {
    return static_cast<double>(units) / kUnitsPerWhole;
  }

  auto operator<=>(const Amount&) const = default;
  friend constexpr Amount operator+(Amount a, Amount b) { return {a.units + b.units}; }
  friend constexpr Amount operator-(Amount a, Amount b) { return {a.units - b.units}; }
  constexpr Amount& operator+=(Amount other) { return *this = *this + other; }
  constexpr Amount& operator-=(Amount other) { return *this = *this - other; }
};

}  // namespace tunemq
