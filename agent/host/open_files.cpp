#include "agent/host/open_files.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace tunemq::agent {
namespace {

/// The limit is raised no further, because trials inherit it, and some programs take time in
/// proportion to it.
constexpr rlim_t kWantedOpenFiles = 16'384;
/// For the agent's connections to the broker, its locks, and the files that it is transferring.
constexpr rlim_t kOpenFilesOfAgent = 96;
/// Two for its supervisor, three for its output and one for its reports; and on average one for an
/// idle supervisor and one for copying a checkpoint.
constexpr rlim_t kOpenFilesPerWorker = 8;

}  // namespace

std::size_t raise_open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::clamp(kWantedOpenFiles, limit.rlim_cur, limit.rlim_max), limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  const rlim_t for_workers = limit.rlim_cur - std::min(limit.rlim_cur, kOpenFilesOfAgent);
  return std::max<std::size_t>(for_workers / kOpenFilesPerWorker, 1);
}

}  // namespace tunemq::agent
