/// Keeps the agents of one host from using the same cores and devices.
///
/// They all open one empty file. Each core or device has a range of offsets in it, one byte for
/// each unit of Amount. An agent claims a share by locking that many bytes of the range. The locks
/// belong to the open file, so the kernel frees them when their agent dies, and no claim is ever
/// stale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::agent {

/// Offsets from `begin` up to, but not including, `end`.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  auto operator<=>(const Span&) const = default;
};
using Spans = std::vector<Span>;

/// Agents of other releases may run on the same host, so these offsets and kQueue must not change.
[[nodiscard]] Span span_of_core(std::int64_t core);
[[nodiscard]] Span span_of_device(std::string_view identity);
/// The offsets of the tickets of CoreQueue.
inline constexpr Span kQueue{std::int64_t{1} << 60, std::int64_t{1} << 61};

/// Each agent that offers exactly these cores locks one byte here, so that they can count each
/// other. It lies past kQueue.
[[nodiscard]] Span span_of_members(const std::vector<std::int64_t>& cores);

/// How much of `range` lies under `spans`, which do not overlap.
[[nodiscard]] Amount covered(Span range, const Spans& spans);

class Claims {
 public:
  /// Claims without a file, for an agent that works as if it were alone.
  Claims() = default;
  /// Creates the folder and the file for all users if they are absent, and follows no link.
  static Result<Claims> open(const std::string& folder);

  /// What other agents hold now, by default of the cores, the devices and the queue.
  [[nodiscard]] Spans of_others(Span within = {0, kQueue.end}) const;
  /// Locks `amount` bytes of `range` that are neither in `others` nor ours already. Returns nothing
  /// if too few are free, or if another agent locks them first.
  [[nodiscard]] std::optional<Spans> claim(Span range, Amount amount, const Spans& others);
  void release(const Spans& spans);

 private:
  [[nodiscard]] bool set_lock(Span span, short type) const;

  io::Fd folder_;
  io::Fd file_;
  Spans own_;
};

}  // namespace tunemq::agent
