#include "agent/python/interpreters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/process/process.hpp"

namespace tunemq::agent {
namespace {

constexpr int kOldestMinor = 8;
constexpr int kNewestMinor = 20;
constexpr Seconds kTimeout{30};

/// Runs the program to get its version. Its name is not enough, because a version manager has shims
/// for versions that are not installed.
std::optional<std::string> version_of(const std::string& program) {
  auto pipe = io::make_pipe();
  if (!pipe) return std::nullopt;
  auto child =
      io::Child::spawn({.argv = {program, "-S", "-c",
                                 "import sys; sys.stdout.write('%d.%d' % sys.version_info[:2])"},
                        .descriptors = {-1, pipe->write.get(), -1, -1}});
  pipe->write.reset();
  const auto status = child ? child->wait(kTimeout) : std::nullopt;
  if (!status || !status->succeeded()) return std::nullopt;
  auto version = io::read_to_end(pipe->read.get());
  return version ? std::optional{*std::move(version)} : std::nullopt;
}

}  // namespace

std::vector<std::string> find_python_versions() {
  std::vector<std::string> versions;
  if (auto usual = version_of("python3")) versions.push_back(*std::move(usual));
  for (int minor = kOldestMinor; minor <= kNewestMinor; ++minor) {
    const std::string version = fmt::format("3.{}", minor);
    if (std::ranges::find(versions, version) != versions.end()) continue;
    if (version_of("python" + version) == version) versions.push_back(version);
  }
  return versions;
}

Result<std::string> choose_python(const PythonFunction& function) {
  for (const std::string& name :
       {function.interpreter, std::string("python3"), "python" + function.python}) {
    const auto program = name.empty() ? std::nullopt : io::find_program(name);
    if (program && version_of(*program) == function.python) return *program;
  }
  return Failure{FailureCode::not_found,
                 fmt::format("the function needs Python {}, and this agent has none on its PATH",
                             function.python)};
}

}  // namespace tunemq::agent
