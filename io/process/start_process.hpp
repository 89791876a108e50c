/// The system calls that start a child process. `Child::spawn` is the interface to use.
#pragma once

#include <string>

#include "io/process/process.hpp"

namespace tunemq::io {

/// Runs the file `program` as `launch` describes. Returns the child's pid, or -1 with errno set.
///
/// This works as glibc's posix_spawn does: the child borrows this process's memory until it execs,
/// so the time does not grow with our size, as that of fork would. posix_spawn itself can change
/// the folder only from glibc 2.29, and close all other descriptors only from 2.34.
[[nodiscard]] int start_process(const std::string& program, const Launch& launch);

}  // namespace tunemq::io
