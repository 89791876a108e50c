/// Names the signals that end a process, in the same words on every machine.
#pragma once

#include <string>
#include <string_view>

namespace tunemq::agent {

/// `SIGSEGV`, or `signal 40` for one with no name.
[[nodiscard]] std::string signal_name(int signal);

/// `Segmentation fault`, or nothing for a signal with no name.
[[nodiscard]] std::string_view signal_meaning(int signal);

}  // namespace tunemq::agent
