/// The largest size of each kind of input. The limits lie well above real use, and exist so that a
/// huge or damaged input is refused quickly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tunemq::limits {

/// Levels of lists and maps in a message or a JSON text.
inline constexpr std::size_t kNesting = 64;
/// Bytes in one message on any socket.
inline constexpr std::size_t kMessageBytes = std::size_t{16} << 20U;
/// Entries in one map.
inline constexpr std::size_t kMapEntries = 10'000;
/// Values of any kind in one message or JSON text.
inline constexpr std::size_t kValues = 2'000'000;
/// Bytes in one line on a trial's report socket.
inline constexpr std::size_t kReportBytes = std::size_t{1} << 20U;
/// Metrics in one report.
inline constexpr std::size_t kReportMetrics = 1'000;
/// The highest step, in a spec and in a report.
inline constexpr double kStep = 1e15;
/// Bytes in the name of a metric.
inline constexpr std::size_t kMetricNameBytes = 256;
/// Different metrics in all the reports of one trial.
inline constexpr std::size_t kTrialMetrics = 5'000;
/// Bytes in all the attributes of one trial, as MessagePack.
inline constexpr std::size_t kAttrBytes = std::size_t{256} << 10U;
/// Attributes of one trial.
inline constexpr std::size_t kAttrs = 1'000;

/// Bytes in a spec file, and of text in a spec once its aliases are expanded.
inline constexpr std::size_t kSpecBytes = std::size_t{4} << 20U;
/// Values of any kind in a spec, once its aliases are expanded.
inline constexpr std::size_t kSpecValues = 500'000;
/// Levels of lists and maps in a spec, which leaves room for the message around it.
inline constexpr std::size_t kSpecNesting = 32;
/// Parameters in a space.
inline constexpr std::size_t kParameters = 1000;
/// Items in a list that a spec's key takes, such as a choice or `initial`.
inline constexpr std::size_t kListItems = 10'000;
/// Jobs that the items of one batch make, with the grid that they are crossed with.
inline constexpr std::int64_t kItems = 2'000'000;
/// Bytes in the name of an experiment, a parameter or a metric.
inline constexpr std::size_t kNameBytes = 200;
/// Bytes in a snapshot of a working folder, before compression.
inline constexpr std::int64_t kSnapshotBytes = std::int64_t{1} << 30U;
/// Files and folders in a snapshot, a checkpoint or a trial's artifacts.
inline constexpr std::size_t kArchiveEntries = 500'000;

/// The messages for input that is past a limit, shared by the MessagePack and JSON readers.
inline std::string too_deep() {
  return "nested more than " + std::to_string(kNesting) + " levels deep";
}
inline std::string too_many_entries() {
  return "a map has more than " + std::to_string(kMapEntries) + " entries";
}
inline std::string too_many_values() { return "more than " + std::to_string(kValues) + " values"; }

}  // namespace tunemq::limits
