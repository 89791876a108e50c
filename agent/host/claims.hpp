/// How the agents of one host keep off each other's cores and devices.
///
/// They all open one empty file. Each core or device has a range of offsets in it, one byte for
/// each unit of Amount, and to claim a share is to lock that many of its bytes. The locks belong to
/// the open file, so the kernel frees them when their agent dies and nothing is ever stale.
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

/// How much of `range` lies under `spans`, which do not overlap.
[[nodiscard]] Amount covered(Span range, const Spans& spans);

class Claims {
 public:
  /// Claims without a file, for an agent that works as if it were alone.
  Claims() = default;
  /// Creates the folder and the file for all users if they are absent, and follows no link.
  static Result<Claims> open(const std::string& folder);

  /// What other agents hold now.
  [[nodiscard]] Spans of_others() const;
  /// Locks `amount` within `range`, around `others` and our own. Nothing if it is not there, or
  /// another agent was quicker.
  [[nodiscard]] std::optional<Spans> claim(Span range, Amount amount, const Spans& others);
  void release(const Spans& spans);

 private:
  [[nodiscard]] bool set_lock(Span span, short type) const;

  io::Fd folder_;
  io::Fd file_;
  Spans own_;
};

}  // namespace tunemq::agent
