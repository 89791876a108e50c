/// Numbers of the Linux kernel's interface that old system headers lack. Releases are compiled
/// against glibc 2.17, so that they run on old distributions, but they run on Linux 5.4 or later.
/// Each number is the same on x86-64 and aarch64.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

// NOLINTBEGIN(modernize-macro-to-enum): they stand in for the system's own macros.
#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
// NOLINTEND(modernize-macro-to-enum)
