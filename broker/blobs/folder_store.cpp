#include "broker/blobs/folder_store.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"

namespace tunemq::broker {
namespace {

/// The folder of unfinished uploads. No key can name it, since it starts with a dot.
const std::string kDrafts = ".drafts/";
/// The start of the name of a folder that was removed, but whose files are still to be unlinked.
const std::string kTrash = ".trash-";

/// The key up to and including its last slash. It is empty if the key has no slash.
std::string folder_of(const std::string& key) { return key.substr(0, key.rfind('/') + 1); }

/// Removes a tree, or as much of it as there is time for.
void remove_gradually(const std::filesystem::path& path, const std::function<bool()>& should_stop) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(path, error))) {
    for (fs::directory_iterator entry{path, error}; !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (should_stop()) return;
      remove_gradually(entry->path(), should_stop);
    }
  }
  fs::remove(path, error);
  if (error && error != std::errc::directory_not_empty) {
    io::log_warning(fmt::format("the broker cannot remove {}: {}", path.string(), error.message()));
  }
}

class FolderWriter final : public BlobStore::Writer {
 public:
  FolderWriter(std::string root, std::string key, io::Draft draft)
      : root_(std::move(root)), key_(std::move(key)), draft_(std::move(draft)) {}

  Result<> append(std::string_view bytes) override {
    if (!io::write_all(draft_.fd(), bytes)) return failure();
    // A gigabyte left for one fsync would stall every other fsync on this disk, Redis's too.
    constexpr std::size_t kMaxUnflushed = std::size_t{2} << 20U;
    unflushed_ += bytes.size();
    if (unflushed_ < kMaxUnflushed) return {};
    unflushed_ = 0;
    const int outcome =
        ::sync_file_range(draft_.fd(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    // The kernel reports a failed write only once, so the final fsync would not.
    if (outcome != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) return failure();
    return {};
  }

  Result<> commit() override {
    if (::fsync(draft_.fd()) != 0) return failure();
    if (auto made = io::make_folders(root_ + folder_of(key_)); !made) return made;
    if (auto renamed = draft_.rename(root_ + key_); !renamed) return renamed;
    // Sync every folder up to the root. One that existed already may have been made for a log, and
    // logs are never synced.
    for (std::string folder = folder_of(key_);; folder = folder_of(folder)) {
      if (auto synced = io::sync_folder(root_ + folder); !synced || folder.empty()) return synced;
      folder.pop_back();
    }
  }

 private:
  [[nodiscard]] Failure failure() const {
    return io::system_failure(fmt::format("the broker cannot store {} in {}", key_, root_));
  }

  std::string root_;
  std::string key_;
  io::Draft draft_;
  std::size_t unflushed_ = 0;
};

class FolderStore final : public BlobStore {
 public:
  explicit FolderStore(const std::string& folder) : root_(io::absolute_path(folder) + "/") {}

  Result<std::unique_ptr<Writer>> create(const std::string& key) override {
    if (auto checked = check_key(key); !checked) return checked.failure();
    auto draft = io::Draft::create(root_ + kDrafts);
    if (!draft) return Failure{FailureCode::system, "the broker " + draft.failure().message};
    return {std::make_unique<FolderWriter>(root_, key, *std::move(draft))};
  }

  Result<> extend(const std::string& key, std::int64_t size, std::string_view bytes) override {
    if (auto checked = check_key(key); !checked) return checked;
    if (auto made = size == 0 ? io::make_folders(root_ + folder_of(key)) : Result<>(); !made) {
      return made;
    }
    const io::Fd file{::open((root_ + key).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
    if (!file || ::lseek(file.get(), size, SEEK_SET) < 0 || !io::write_all(file.get(), bytes)) {
      return failure("store", key);
    }
    return {};
  }

  Result<bool> try_append(const Entry& blob, std::string_view bytes,
                          io::Durability durability) override {
    const io::Fd file = lock_if_unchanged(blob);
    if (!file) return false;
    if (!io::write_all(file.get(), bytes) ||
        (durability == io::Durability::synced && ::fdatasync(file.get()) != 0)) {
      return failure("store", blob.key);
    }
    return true;
  }

  Result<std::string> read(const std::string& key, std::int64_t offset,
                           std::int64_t size) override {
    const auto file = open_blob(key);
    if (!file) return file.failure();
    auto bytes = io::read_range(file->get(), offset, size);
    if (!bytes) return failure("read", key);
    return bytes;
  }

  Result<> touch(const std::string& key) override {
    const auto file = open_blob(key);
    if (!file) return file.failure();
    if (::futimens(file->get(), nullptr) != 0) return failure("touch", key);
    return {};
  }

  Result<std::vector<Entry>> list(const std::string& prefix) override {
    if (auto checked = check_prefix(prefix); !checked) return checked.failure();
    return list_files(prefix);
  }

  Result<> remove(const std::string& key) override {
    if (auto checked = check_key(key); !checked) return checked;
    if (::unlink((root_ + key).c_str()) == 0 || errno == EISDIR || is_absent()) return {};
    return failure("remove", key);
  }

  Result<> remove_unless_grown(const Entry& blob) override {
    const io::Fd lock = lock_if_unchanged(blob);
    // On a file system without locks, nothing is ever appended.
    return lock || errno == ENOLCK || errno == ENOSYS ? remove(blob.key) : Result<>();
  }

  Result<> remove_prefix(const std::string& prefix) override {
    if (auto checked = check_prefix(prefix); !checked) return checked;
    ensure(prefix.ends_with('/'), "a prefix to remove ends in a slash");
    const std::string trash = root_ + kTrash + io::random_id();
    if (::rename((root_ + prefix).c_str(), trash.c_str()) == 0) return {};
    return io::remove_tree(root_ + prefix);  // On a full disk even a new name may not fit.
  }

  void empty_trash(const std::function<bool()>& should_stop) override {
    const Listing listing{::opendir(root_.c_str()), ::closedir};
    while (const dirent* found = listing ? ::readdir(listing.get()) : nullptr) {
      const std::string name = found->d_name;
      if (name.starts_with(kTrash)) remove_gradually(root_ + name, should_stop);
    }
  }

  Result<> remove_unfinished_uploads(Seconds time) override {
    const auto drafts = list_files(kDrafts);
    if (!drafts) return drafts.failure();
    for (const Entry& draft : *drafts) {
      if (draft.modified < time) ::unlink((root_ + draft.key).c_str());
    }
    return {};
  }

 private:
  using Listing = std::unique_ptr<DIR, int (*)(DIR*)>;

  /// Whether the last system call failed because there is no such file.
  static bool is_absent() { return errno == ENOENT || errno == ENOTDIR; }

  [[nodiscard]] Failure failure(const std::string& verb, const std::string& key) const {
    return io::system_failure(fmt::format("the broker cannot {} {} in {}", verb, key, root_));
  }

  Result<io::Fd> open_blob(const std::string& key) const {
    if (auto checked = check_key(key); !checked) return checked.failure();
    io::Fd file{::open((root_ + key).c_str(), O_RDONLY | O_CLOEXEC)};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) {
      return is_absent() ? no_such_blob(key) : failure("read", key);
    }
    if (!S_ISREG(status.st_mode)) return no_such_blob(key);
    return file;
  }

  /// Opens a blob for appending, and keeps other brokers from changing it. Gives no file if it is
  /// no longer as it was listed, or if it cannot be locked, which `errno` then says.
  [[nodiscard]] io::Fd lock_if_unchanged(const Entry& blob) const {
    errno = 0;
    if (!check_key(blob.key)) return {};
    io::Fd file{::open((root_ + blob.key).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
    struct stat status{};
    // The holder of the lock may be frozen, so nobody waits for it.
    const bool unchanged = file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 &&
                           ::fstat(file.get(), &status) == 0 && status.st_nlink > 0 &&
                           status.st_size == blob.size;
    return unchanged ? std::move(file) : io::Fd();
  }

  Result<std::vector<Entry>> list_files(const std::string& prefix) const {
    const std::string folder = folder_of(prefix);
    const Listing listing{::opendir((root_ + folder).c_str()), ::closedir};
    std::vector<Entry> entries;
    if (!listing && !is_absent()) return failure("list", prefix);
    while (const dirent* found = listing ? ::readdir(listing.get()) : nullptr) {
      const std::string key = folder + found->d_name;
      struct stat status{};
      if (key.starts_with(prefix) &&
          ::fstatat(::dirfd(listing.get()), found->d_name, &status, 0) == 0 &&
          S_ISREG(status.st_mode)) {
        entries.push_back({key, status.st_size, std::chrono::seconds{status.st_mtime}});
      }
    }
    std::ranges::sort(entries, {}, &Entry::key);
    return entries;
  }

  std::string root_;
};

}  // namespace

Result<std::unique_ptr<BlobStore>> open_folder_store(const std::string& folder) {
  if (auto made = io::make_folders(folder + "/" + kDrafts); !made) return made.failure();
  return {std::make_unique<FolderStore>(folder)};
}

}  // namespace tunemq::broker
