#include "client/spec_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "io/files/files.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq {

Result<Spec> read_spec_file(const std::string& path, const std::string& encoding) {
  const auto bytes = read_spec_bytes(path);
  if (!bytes) return bytes.failure();
  auto spec = parse_spec_text(*bytes, path, encoding);
  if (spec) make_workdir_absolute(*spec, path);
  return spec;
}

Result<std::string> read_spec_bytes(const std::string& path) {
  // The failure is `invalid`, not `system`: as with a wrong spec, the user has to fix it.
  const auto unreadable = [&] {
    return invalid(grammar::displayable(io::system_failure("cannot read " + path).message));
  };
  const io::Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return unreadable();
  std::string bytes;
  std::array<char, 65'536> buffer{};
  while (bytes.size() <= limits::kSpecBytes) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size == 0) break;
    if (size < 0 && errno != EINTR) return unreadable();
    if (size > 0) bytes.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return bytes;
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
