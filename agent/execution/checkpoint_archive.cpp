#include "agent/execution/checkpoint_archive.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "agent/supervisor/strict_sandbox.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"

namespace tunemq::agent {

Result<> pack_for_trial(const std::string& folder, const std::string& archive,
                        const std::optional<supervisor::User>& user,
                        std::optional<supervisor::SandboxRules> sandbox) {
  const std::string path = io::absolute_path(folder);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0)
    return invalid(io::system_failure("cannot read " + folder).message);
  if (!S_ISDIR(status.st_mode)) return invalid("it is a file; name the folder that holds it");
  if (user && status.st_uid != user->uid) return invalid("the folder is not the trial's own");
  if (!sandbox) return io::pack_folder(path, archive);

  const auto holds = [&path](const std::string& own) { return supervisor::is_within(path, own); };
  if (std::ranges::none_of(sandbox->writable, holds)) {
    return invalid("in the strict sandbox it must lie in $TUNEMQ_TRIAL_DIR or $TMPDIR");
  }
  if (supervisor::landlock_version() == 0) return io::pack_folder(path, archive);
  // The trial is alive, and could swap a folder for a link after that check. Landlock cannot be
  // lifted from a thread again, so the packing gets a thread of its own.
  sandbox->writable.push_back(archive.substr(0, archive.rfind('/')));
  Result<> result;
  std::thread{[&] {
    result = supervisor::restrict_paths(*sandbox);
    if (result) result = io::pack_folder(path, archive);
  }}.join();
  return result;
}

}  // namespace tunemq::agent
