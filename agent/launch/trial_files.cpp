#include "agent/launch/trial_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {

Result<std::string> read_trial_file(const std::string& path, std::int64_t max_bytes,
                                    const std::vector<std::string>& allowed_folders) {
  const io::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return io::system_failure("cannot read it");
  if (!S_ISREG(status.st_mode)) return invalid("it is not a regular file");
  // The open file's own path is checked, since a trial can change a link at any moment.
  const auto holds_it = [&file](const std::string& folder) {
    return io::absolute_path(fmt::format("/proc/self/fd/{}", file.get()))
        .starts_with(io::absolute_path(folder) + '/');
  };
  if (!allowed_folders.empty() && std::ranges::none_of(allowed_folders, holds_it)) {
    return invalid("it lies outside the trial's own folder and its working folder");
  }
  if (status.st_size > max_bytes) {
    return invalid(fmt::format("it may have {} at most", format_size(max_bytes)));
  }
  return io::read_range(file.get(), 0, status.st_size);
}

}  // namespace tunemq::agent
