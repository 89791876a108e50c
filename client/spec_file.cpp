#include "client/spec_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "io/files/files.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/import/point_list.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq {
namespace {

Result<std::string> read_up_to(const std::string& path, std::size_t max_bytes) {
  std::string bytes;
  const auto done = read_in_blocks(path, [&](std::string_view block) {
    bytes += block;
    return bytes.size() <= max_bytes;
  });
  if (!done) return done.failure();
  return bytes;
}

}  // namespace

Result<> read_in_blocks(const std::string& path,
                        const std::function<bool(std::string_view)>& take) {
  // The failure is `invalid`, not `system`: as with a wrong spec, the user has to fix it.
  const auto unreadable = [&] {
    return invalid(grammar::displayable(io::system_failure("cannot read " + path).message));
  };
  // Opening /dev/stdin fails for a socket, and for a pipe that belongs to another user.
  const io::Fd file{path == "/dev/stdin" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return unreadable();
  std::array<char, 65'536> buffer{};
  while (true) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size < 0 && errno != EINTR) return unreadable();
    if (size == 0 || (size > 0 && !take({buffer.data(), static_cast<std::size_t>(size)})))
      return {};
  }
}

Result<Spec> read_spec_file(const std::string& path, const std::string& encoding) {
  const auto bytes = read_spec_bytes(path);
  if (!bytes) return bytes.failure();
  auto spec = parse_spec_text(*bytes, path, encoding);
  if (spec) make_workdir_absolute(*spec, path);
  return spec;
}

Result<std::string> read_spec_bytes(const std::string& path) {
  return read_up_to(path, limits::kSpecBytes);
}

Result<std::string> read_points_bytes(const std::string& path) {
  return read_up_to(path, formats::kPointsBytes);
}

void make_workdir_absolute(Spec& spec, const std::string& path) {
  std::string& workdir = spec.workdir;
  const char* home = std::getenv("HOME");
  if (home != nullptr && (workdir == "~" || workdir.starts_with("~/"))) workdir.replace(0, 1, home);
  // An absolute path is left as it is. With `ship: false` it names a folder on the agents, so
  // symbolic links on this host must not be resolved.
  if (workdir.starts_with('/')) return;
  const std::string folder = formats::is_pipe_name(path) ? "" : path.substr(0, path.rfind('/') + 1);
  workdir = io::absolute_path(folder + (workdir.empty() ? "." : workdir));
  if (workdir.size() > 1 && workdir.ends_with('/')) workdir.pop_back();
}

}  // namespace tunemq
