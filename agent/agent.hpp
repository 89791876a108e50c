/// The entry point of `tunemq agent`, which runs the workers that a broker assigns to it. All that
/// must last is stored by the broker, so an agent can be killed at any time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/host.hpp"
#include "io/net/keys.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::agent {

inline constexpr std::int64_t kDefaultCacheBytes = std::int64_t{10} << 30U;

struct AgentOptions {
  std::vector<std::string> brokers;
  io::ClientAccess access;
  std::optional<std::string> key_file;  ///< Hidden from strict trials.
  std::optional<std::string> folder;
  std::optional<std::string> name;
  std::optional<std::string> advertise;  ///< MASTER_ADDR for the trials whose rank 0 runs here.
  std::map<std::string, std::string> labels;
  HostOptions host;
  std::int64_t cache_bytes = kDefaultCacheBytes;
  std::optional<Seconds> idle_exit;
  std::optional<Seconds> drain_after;  ///< From then on it takes no more work.
  std::optional<std::string> user;     ///< The user that trials run as.
  std::vector<std::string> pass_env;   ///< Names, each of which may end in `*`.
  bool inherit_env = false;
  std::vector<std::string> only;  ///< If there are any, the experiments that it serves.
  bool attached = false;     ///< It serves its parent, whose death shows as end of file on stdin.
  bool show_output = false;  ///< Trials' lines go to stdout too, as `[TRIAL] LINE`.
};

/// Returns when a signal, a drain, `drain_after` or `idle_exit` has ended it, and no process of it
/// is left.
Result<> run_agent(const AgentOptions& options);

}  // namespace tunemq::agent
