/// The `tunemq` that a wheel puts on PATH. It finds the real program inside the Python package,
/// where that lies beside its libraries, and becomes it. Unlike a console script it does not start
/// Python, and unlike a shell script it leaves the environment exactly as it is.
#include <glob.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

namespace {

/// A shell exits with this when it cannot find a command.
constexpr int kExitNotFound = 127;

/// Where installers put packages, seen from the parent of the folder in which they put programs.
constexpr std::array kPackageFolders = {
    "/lib*/py*/*-packages",  // A virtual environment, --user, --prefix or the system.
    "",                      // --target
};

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, path.rfind('/')));
}

/// The pattern that matches `path` alone, whatever characters it has.
std::string literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char character : path) {
    if (std::strchr("*?[\\", character) != nullptr) pattern += '\\';
    pattern += character;
  }
  return pattern;
}

/// The first path that matches, or an empty one.
std::string first_match(const std::string& pattern) {
  glob_t matches{};
  std::string path = ::glob(pattern.c_str(), 0, nullptr, &matches) == 0 ? matches.gl_pathv[0] : "";
  ::globfree(&matches);
  return path;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  // pipx and uv put a symbolic link on PATH, which the kernel has already followed.
  std::array<char, PATH_MAX> own_path{};
  if (::readlink("/proc/self/exe", own_path.data(), own_path.size() - 1) < 0) {
    std::perror("tunemq: cannot read /proc/self/exe");
    return kExitNotFound;
  }
  const std::string prefix = parent_of(parent_of(own_path.data()));

  for (const char* packages : kPackageFolders) {
    // Several Pythons share one prefix after --user, and each may have another release of tunemq.
    const std::string metadata =
        first_match(literal_pattern(prefix) + packages + "/tunemq-" TUNEMQ_VERSION ".dist-info");
    if (metadata.empty()) continue;
    const std::string program = parent_of(metadata) + "/tunemq/_bundle/bin/tunemq";
    ::execv(program.c_str(), arguments);
    std::perror(("tunemq: cannot run " + program).c_str());
    return kExitNotFound;
  }
  static_cast<void>(std::fprintf(
      stderr,
      "tunemq: the Python package tunemq %s is not installed under %s. To put this program "
      "elsewhere, link to it rather than copy it.\n",
      TUNEMQ_VERSION, prefix.c_str()));
  return kExitNotFound;
}
