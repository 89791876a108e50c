#pragma once

#include <span>
#include <string>

#include "agent/supervisor/messages.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace tunemq::supervisor {

/// A brief command ends before its options, which hold the parameters.
enum class Commands : std::uint8_t { whole, brief };

/// Draws the tree, with what each process waits for and the stacks of those that run Python.
/// It harms none of them, and takes a few seconds at most. The text holds no pid or address, so
/// that two hangs at one place read alike.
[[nodiscard]] std::string describe_tree(std::span<const Process> tree, const Launch& launch,
                                        Commands commands);

}  // namespace tunemq::supervisor
