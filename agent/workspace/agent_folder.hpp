/// The folder in which an agent keeps its files, and the user that owns those of its trials.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/supervisor/messages.hpp"
#include "io/files/fd.hpp"

namespace tunemq::agent {

/// Several agents may be given the same folder. Each locks a numbered subfolder, and so takes over
/// the cache of an earlier agent that had it.
///
///     agent-N/cache/      snapshots, pickled functions and inputs
///     agent-N/runtime/    Python helpers, and the files that stacks are written to
///     agent-N/scratch/    the folders of running trials, and blobs on their way
class AgentFolder {
 public:
  /// Without `folder`, it uses one for this user under $TMPDIR or /var/tmp.
  static Result<AgentFolder> open(const std::optional<std::string>& folder,
                                  const std::optional<std::string>& user);
  AgentFolder(AgentFolder&& other) noexcept = default;
  AgentFolder& operator=(AgentFolder&&) = delete;
  ~AgentFolder();

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string cache() const { return path_ + "/cache"; }
  [[nodiscard]] std::string runtime() const { return path_ + "/runtime"; }
  [[nodiscard]] std::string python() const { return runtime() + "/python"; }
  /// A path in `scratch` that nothing has had before.
  [[nodiscard]] std::string new_scratch_path();
  /// The same path for the same `key`, also after a restart. If that is in use, a new one.
  [[nodiscard]] std::string stable_scratch_path(std::string_view key);

  /// Makes the folder again if it was removed, or a part of it, as by a cleaner of temporary files.
  /// Call this after a failure that may have come from that.
  void restore_if_removed();
  /// Grows each time that the folder is found removed. Files of an earlier generation may be gone.
  [[nodiscard]] std::int64_t generation() const { return generation_; }

  /// The user that trials run as, if that is not the agent's own.
  [[nodiscard]] const std::optional<supervisor::User>& user() const { return user_; }
  /// HOME, USER and LOGNAME for that user.
  [[nodiscard]] const std::map<std::string, std::string>& user_variables() const {
    return user_variables_;
  }
  /// Gives a file, or a folder with all in it, to that user. Any thread may call this.
  Result<> give_to_trial_user(const std::string& path) const;
  /// Makes one folder, which belongs to that user.
  Result<> make_trial_folder(const std::string& path);
  /// Keeps a trial's folder if it is empty and unchanged, and says whether it did. Renaming it
  /// for another trial costs a fraction of removing it and making one.
  bool keep_for_reuse(const std::string& path);

 private:
  AgentFolder() = default;
  Result<> find_user(const std::string& name);
  /// Locks the first that is free, from `number_` on.
  Result<> lock_a_folder();
  [[nodiscard]] bool has_lock_file() const;
  Result<> make_subfolders() const;
  void remove_leftovers() const;

  std::string root_;
  std::string path_;
  io::Fd lock_;
  int pid_ = 0;
  int number_ = 0;
  std::int64_t generation_ = 0;
  std::int64_t scratch_paths_ = 0;
  std::vector<std::string> spare_folders_;
  std::optional<supervisor::User> user_;
  std::map<std::string, std::string> user_variables_;
};

}  // namespace tunemq::agent
