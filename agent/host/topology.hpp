/// Which cores this process may use, and in which order to give them to trials.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tunemq::agent {

/// The cores that this process may run on.
[[nodiscard]] std::vector<std::int64_t> own_affinity();

/// One thread of each physical core first, then their siblings; neighbours stay together, so that
/// a trial with several cores tends to get them on one socket. See HostSources::topology.
[[nodiscard]] std::vector<std::int64_t> order_cores(std::vector<std::int64_t> cores,
                                                    const std::string& synthetic);

}  // namespace tunemq::agent
