/// The numbers of system calls that are newer than the oldest headers with which tunemq is built.
/// Calls from number 424 on have the same number on x86-64 and ARM64.
#pragma once

namespace tunemq::supervisor {

inline constexpr int kSysPidfdSendSignal = 424;
inline constexpr int kSysIoUringSetup = 425;
inline constexpr int kSysPidfdOpen = 434;
inline constexpr int kSysLandlockCreateRuleset = 444;
inline constexpr int kSysLandlockAddRule = 445;
inline constexpr int kSysLandlockRestrictSelf = 446;

}  // namespace tunemq::supervisor
