#include "io/files/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace tunemq::io {
namespace {

namespace fs = std::filesystem;

Result<> checked(const std::error_code& error, const std::string& action) {
  if (!error) return {};
  return Failure{FailureCode::system, action + ": " + error.message()};
}

/// Even their owner cannot empty folders that are read-only, as a copied data set's may be.
void open_up_folders(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator entry{path, error}, end; !error && entry != end;
       entry.increment(error)) {
    open_up_folders(entry->path());
  }
}

}  // namespace

Result<std::string> read_file(const std::string& path) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return system_failure("cannot read " + path);
  auto content = read_to_end(file.get());
  if (!content) return system_failure("cannot read " + path);
  return content;
}

Result<> replace_file(const std::string& path, std::string_view content, Durability durability,
                      unsigned mode) {
  const bool synced = durability == Durability::synced;
  std::string draft = path + ".XXXXXX";
  const Fd file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) return system_failure("cannot write " + path);
  if (::fchmod(file.get(), mode) != 0 || !write_all(file.get(), content) ||
      (synced && ::fsync(file.get()) != 0) || ::rename(draft.c_str(), path.c_str()) != 0) {
    const Failure failure = system_failure("cannot write " + path);
    ::unlink(draft.c_str());
    return failure;
  }
  return synced ? sync_folder(fs::path(absolute_path(path)).parent_path()) : Result<>();
}

Result<> write_control(const std::string& path, std::string_view content) {
  const Fd file{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  if (file && write_all(file.get(), content)) return {};
  return system_failure("cannot write " + path);
}

Result<> sync_folder(const std::string& path) {
  const Fd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder || ::fsync(folder.get()) != 0) return system_failure("cannot sync " + path);
  return {};
}

Result<> make_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return checked(error, "cannot create the folder " + path);
}

Result<> remove_tree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error == std::errc::permission_denied) {
    open_up_folders(path);
    fs::remove_all(path, error);
  }
  return checked(error, "cannot remove " + path);
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path resolved = fs::weakly_canonical(absolute, error);
  return error ? absolute : resolved;
}

std::string own_program() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error);
}

Result<TemporaryFolder> TemporaryFolder::make(const std::string& parent) {
  std::error_code error;
  const fs::path usual = fs::temp_directory_path(error);
  const std::string fallback = error ? "/tmp" : usual.string();
  const std::string& base = parent.empty() ? fallback : parent;
  std::string path = base + "/tunemq-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) return system_failure("cannot create a folder in " + base);
  return TemporaryFolder{std::move(path)};
}

TemporaryFolder::~TemporaryFolder() {
  // A destructor has nobody to tell, and a leftover folder does no harm.
  if (!path_.empty()) static_cast<void>(remove_tree(path_));
}

}  // namespace tunemq::io
