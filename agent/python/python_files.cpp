#include "agent/python/python_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "io/files/files.hpp"

namespace tunemq::agent {

Result<> write_python_files(const std::string& folder) {
  for (const EmbeddedFile& file : embedded_python_files()) {
    const std::string path = fmt::format("{}/{}", folder, file.path);
    const std::string parent = path.substr(0, path.rfind('/'));
    if (auto made = io::make_folders(parent); !made) return made;
    if (auto written = io::replace_file(path, file.text); !written) return written;
    // The umask must not keep them from trials that run as another user.
    ::chmod(parent.c_str(), 0755);
    ::chmod(path.c_str(), 0644);
  }
  return {};
}

std::string fork_server_file(const std::string& folder) {
  return folder + "/tunemq_fork_server.py";
}

}  // namespace tunemq::agent
