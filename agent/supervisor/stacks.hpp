/// Shows where a trial's processes are, for the error of a hang and for `tunemq stack`.
#pragma once

#include <span>
#include <string>

#include "agent/supervisor/messages.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace tunemq::supervisor {

enum class StackPurpose : std::uint8_t {
  inspection,  ///< The tree goes on, and must not be harmed.
  error,       ///< It is about to be ended. Parameters are left out, so that errors group.
};

/// Draws the tree, with what each process waits for and the stacks that can be had, within a few
/// seconds. The text holds no pid or address, so that two hangs at one place read alike.
[[nodiscard]] std::string describe_tree(std::span<const Process> tree, const LaunchRequest& launch,
                                        StackPurpose purpose);

}  // namespace tunemq::supervisor
