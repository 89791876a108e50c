#include "agent/workspace/agent_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "agent/python/python_files.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"
#include "io/process/process.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

namespace fs = std::filesystem;

/// Other users may enter the folder but not list it. Trials that run as another user need that.
constexpr mode_t kPassable = 0711;
constexpr mode_t kPrivate = 0700;
constexpr std::size_t kMaxSpareFolders = 16;

/// Refuses a folder that another user owns. Anyone could have created it first, and would then
/// control the code that trials run.
Result<std::string> default_root() {
  const std::string base = io::environment_variable("TMPDIR").value_or(
      ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");
  const std::string path = fmt::format("{}/tunemq-agent-{}", base, ::geteuid());
  ::mkdir(path.c_str(), kPassable);
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    return invalid(io::system_failure("cannot create " + path).message + "; pass --dir");
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid()) {
    return invalid(path + " is not a folder of this user; pass --dir");
  }
  return path;
}

Result<> make_folder(const std::string& path, mode_t mode) {
  if ((::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) || ::chmod(path.c_str(), mode) != 0) {
    return io::system_failure("cannot create the folder " + path);
  }
  return {};
}

}  // namespace

Result<AgentFolder> AgentFolder::open(const std::optional<std::string>& folder,
                                      const std::optional<std::string>& user) {
  AgentFolder agent_folder;
  agent_folder.pid_ = ::getpid();
  if (user) {
    if (auto found = agent_folder.find_user(*user); !found) return found.failure();
  }
  const Result<std::string> root = folder ? *folder : default_root();
  if (!root) return root.failure();
  if (auto made = io::make_folders(*root); !made) return made.failure();
  agent_folder.root_ = io::absolute_path(*root);
  if (auto locked = agent_folder.lock_a_folder(); !locked) return locked.failure();
  agent_folder.remove_leftovers();
  if (auto made = agent_folder.make_subfolders(); !made) return made.failure();
  return agent_folder;
}

AgentFolder::~AgentFolder() {
  if (lock_) remove_leftovers();
}

void AgentFolder::remove_leftovers() const {
  // What cannot be removed now is tried again by the next agent here.
  static_cast<void>(io::remove_tree(path_ + "/scratch"));
  static_cast<void>(io::remove_tree(runtime()));
}

Result<> AgentFolder::find_user(const std::string& name) {
  if (::geteuid() != 0) return invalid("--user needs an agent that runs as root");
  const auto number = parse_integer(name);
  const passwd* entry = number ? ::getpwuid(static_cast<uid_t>(*number)) : ::getpwnam(name.c_str());
  if (entry == nullptr) return invalid(fmt::format("--user: this machine has no user '{}'", name));
  user_variables_ = {
      {"HOME", entry->pw_dir}, {"USER", entry->pw_name}, {"LOGNAME", entry->pw_name}};
  user_ = {entry->pw_uid, entry->pw_gid};

  int count = 0;
  ::getgrouplist(entry->pw_name, entry->pw_gid, nullptr, &count);
  std::vector<gid_t> groups(static_cast<std::size_t>(count));
  ::getgrouplist(entry->pw_name, entry->pw_gid, groups.data(), &count);
  user_->groups.assign(groups.begin(), groups.end());
  return {};
}

Result<> AgentFolder::lock_a_folder() {
  for (;; ++number_) {
    path_ = fmt::format("{}/agent-{}", root_, number_);
    if (auto made = io::make_folders(path_); !made) return made;
    io::Fd lock{::open((path_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      lock_ = std::move(lock);
      return make_folder(path_, user_ ? kPassable : kPrivate);
    }
    if (errno != EWOULDBLOCK) return io::system_failure("cannot lock " + path_);
  }
}

Result<> AgentFolder::make_subfolders() const {
  Result<> result = make_folder(path_ + "/scratch", kPassable);
  if (result) result = make_folder(cache(), kPassable);
  if (result) result = make_folder(runtime(), 0755);
  if (result) result = write_python_files(python());
  return result;
}

bool AgentFolder::has_lock_file() const {
  struct stat held{};
  return ::fstat(lock_.get(), &held) == 0 && held.st_nlink > 0 && io::exists(path_ + "/lock");
}

void AgentFolder::restore_if_removed() {
  const bool locked = has_lock_file();
  if (locked && io::exists(path_ + "/scratch") && io::exists(cache()) &&
      io::exists(python() + "/sitecustomize.py"))
    return;
  ++generation_;
  spare_folders_.clear();
  Result<> restored = locked ? Result<>() : lock_a_folder();
  if (restored) restored = make_subfolders();
  io::log_warning(fmt::format("the folder {} was removed, and {}", path_,
                              restored ? "has been made again" : restored.failure().message));
}

std::string AgentFolder::new_scratch_path() {
  // The pid keeps these paths apart from those that an earlier agent's trials may still write to.
  return fmt::format("{}/scratch/{}-{}", path_, pid_, ++scratch_paths_);
}

std::string AgentFolder::stable_scratch_path(std::string_view key) {
  std::string path = fmt::format("{}/scratch/{:.16}", path_, io::sha256(key));
  return io::exists(path) ? new_scratch_path() : path;
}

Result<> AgentFolder::give_to_trial_user(const std::string& path) const {
  if (!user_) return {};
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry{path, error}, end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  paths.push_back(path);
  for (const std::string& each : paths) {
    if (::lchown(each.c_str(), static_cast<uid_t>(user_->uid), static_cast<gid_t>(user_->gid)) !=
        0) {
      return io::system_failure(fmt::format("cannot give {} to the trials' user", each));
    }
  }
  return {};
}

bool AgentFolder::keep_for_reuse(const std::string& path) {
  struct stat status{};
  const auto owner = user_ ? static_cast<uid_t>(user_->uid) : ::geteuid();
  std::error_code error;
  const bool as_new = spare_folders_.size() < kMaxSpareFolders &&
                      ::lstat(path.c_str(), &status) == 0 && status.st_uid == owner &&
                      status.st_mode == (S_IFDIR | kPrivate) &&
                      fs::directory_iterator{path, error} == fs::directory_iterator{} && !error;
  if (as_new) spare_folders_.push_back(path);
  return as_new;
}

Result<> AgentFolder::make_trial_folder(const std::string& path) {
  if (!spare_folders_.empty()) {
    const std::string spare = std::move(spare_folders_.back());
    spare_folders_.pop_back();
    if (::rename(spare.c_str(), path.c_str()) == 0) return {};
  }
  if (::mkdir(path.c_str(), kPrivate) != 0) {
    return io::system_failure("cannot create the folder " + path);
  }
  return give_to_trial_user(path);
}

}  // namespace tunemq::agent
