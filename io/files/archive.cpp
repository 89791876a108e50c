#include "io/files/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>
#include <ranges>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "io/files/folder_listing.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::io {
namespace {

constexpr std::int64_t kBlockBytes = std::int64_t{1} << 18U;
constexpr std::int64_t kMaxUnflushedBytes = 32 * kBlockBytes;
constexpr unsigned kPermissions = 0777;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

Failure archive_failure(const std::string& action, archive* handle) {
  // libarchive gives EILSEQ for damaged input, and a negative number for its own errors.
  if (const int error = ::archive_errno(handle); error > 0 && error != EILSEQ) {
    errno = error;
    return system_failure(action);
  }
  const char* reason = ::archive_error_string(handle);
  return invalid(
      fmt::format("{}: {}", action, reason != nullptr ? reason : "the archive is damaged"));
}

/// `output_fd` is the file that `output` writes to.
Result<> write_content(archive* output, int output_fd, const std::string& path, std::int64_t size) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  if (!file) return system_failure("cannot read " + path);
  for (std::int64_t offset = 0; offset < size; offset += kBlockBytes) {
    const std::int64_t wanted = std::min(kBlockBytes, size - offset);
    const auto block = read_range(file.get(), offset, wanted);
    if (!block) return system_failure("cannot read " + path);
    if (std::ssize(*block) != wanted) return invalid(path + " shrank while it was being archived");
    if (::archive_write_data(output, block->data(), block->size()) < 0) {
      return archive_failure("cannot archive " + path, output);
    }
    // A gigabyte of unwritten pages would hold up every fsync on this disk, such as a broker's.
    if (offset > 0 && offset % kMaxUnflushedBytes == 0) {
      ::sync_file_range(output_fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    }
  }
  return {};
}

Result<> write_entry(archive* output, int output_fd, const std::string& folder,
                     const FolderEntry& entry) {
  const std::string path = folder + "/" + entry.path;
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header{::archive_entry_new(),
                                                                        ::archive_entry_free};
  ::archive_entry_set_pathname(header.get(), entry.path.c_str());
  ::archive_entry_set_mode(header.get(), entry.mode & (S_IFMT | kPermissions));
  ::archive_entry_set_size(header.get(), entry.size);
  ::archive_entry_set_mtime(header.get(), entry.modified, 0);
  if (S_ISLNK(entry.mode)) {
    std::array<char, PATH_MAX + 1> target{};
    if (::readlink(path.c_str(), target.data(), PATH_MAX) < 0) {
      return system_failure("cannot read " + path);
    }
    ::archive_entry_set_symlink(header.get(), target.data());
  }
  if (::archive_write_header(output, header.get()) < ARCHIVE_WARN) {
    return archive_failure("cannot archive " + path, output);
  }
  return S_ISREG(entry.mode) ? write_content(output, output_fd, path, entry.size) : Result<>();
}

Result<> write_archive(const std::string& folder, const std::vector<FolderEntry>& entries,
                       const std::string& path) {
  auto draft = Draft::create(path + ".");
  if (!draft) return draft.failure();
  const Archive output{::archive_write_new(), ::archive_write_free};
  // GNU's format holds names as bytes, whatever the locale, and has no limit on sizes.
  if (::archive_write_set_format_gnutar(output.get()) != ARCHIVE_OK ||
      ::archive_write_add_filter_zstd(output.get()) != ARCHIVE_OK ||
      ::archive_write_open_fd(output.get(), draft->fd()) != ARCHIVE_OK) {
    return archive_failure("cannot write " + path, output.get());
  }
  for (const FolderEntry& entry : entries) {
    if (auto written = write_entry(output.get(), draft->fd(), folder, entry); !written)
      return written;
  }
  if (::archive_write_close(output.get()) != ARCHIVE_OK) {
    return archive_failure("cannot write " + path, output.get());
  }
  return draft->rename(path);
}

Result<> check_snapshot_size(const std::string& folder, std::vector<FolderEntry> entries) {
  constexpr std::size_t kNamed = 5;
  std::int64_t total = 0;
  for (const FolderEntry& entry : entries) total += entry.size;
  if (total <= limits::kSnapshotBytes) return {};

  std::string message =
      fmt::format("{} holds {} to ship, and the limit is {}. The largest files:\n", folder,
                  format_size(total), format_size(limits::kSnapshotBytes));
  std::ranges::sort(entries, std::greater{}, &FolderEntry::size);
  for (const FolderEntry& entry : entries | std::views::take(kNamed)) {
    if (entry.size > 0) message += fmt::format("  {}  {}\n", format_size(entry.size), entry.path);
  }
  return invalid(message +
                 "List what trials do not need in .tunemqignore, or set `ship: false` if the "
                 "agents have this folder");
}

/// Writes entries below a folder. It opens each folder on the way by its name alone and follows no
/// link, so nothing lands outside. libarchive's own writer changes the umask of the whole process.
class Extractor {
 public:
  Extractor(archive* input, Fd root) : input_(input), root_(std::move(root)) {}

  Result<> extract(archive_entry* entry) {
    const char* name = ::archive_entry_pathname(entry);
    path_ = name != nullptr ? name : "";
    std::vector<std::string> names;
    for (const std::string_view part : split_text(path_, '/')) names.emplace_back(part);
    std::erase_if(names, [](const std::string& part) { return part.empty() || part == "."; });
    if (path_.starts_with('/') || std::ranges::count(names, "..") > 0) return escape();

    const auto type = ::archive_entry_filetype(entry);
    if (type == AE_IFDIR) {
      const auto folder = enter(names);
      return folder ? Result<>() : folder.failure();
    }
    if (names.empty() || ::archive_entry_hardlink(entry) != nullptr ||
        (type != AE_IFREG && type != AE_IFLNK)) {
      return invalid(
          fmt::format("the archive's entry '{}' is no file, folder or symbolic link", path_));
    }
    const std::string leaf = std::move(names.back());
    names.pop_back();
    const auto folder = enter(names);
    if (!folder) return folder.failure();
    ::unlinkat(folder->get(), leaf.c_str(), 0);
    if (type == AE_IFREG) return write_file(folder->get(), leaf, entry);
    const char* target = ::archive_entry_symlink(entry);
    if (::symlinkat(target != nullptr ? target : "", folder->get(), leaf.c_str()) != 0) {
      return system_failure("cannot unpack " + path_);
    }
    return {};
  }

 private:
  [[nodiscard]] Failure escape() const {
    return invalid(fmt::format("the archive's entry '{}' would leave its folder", path_));
  }

  Result<Fd> enter(const std::vector<std::string>& names) const {
    constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    Fd folder{::openat(root_.get(), ".", kFlags)};
    for (const std::string& name : names) {
      if (::mkdirat(folder.get(), name.c_str(), kPermissions) != 0 && errno != EEXIST) {
        return system_failure("cannot unpack " + path_);
      }
      const int inner = ::openat(folder.get(), name.c_str(), kFlags);
      if (inner < 0) return errno == ENOTDIR ? escape() : system_failure("cannot unpack " + path_);
      folder.reset(inner);
    }
    return folder;
  }

  Result<> write_file(int folder, const std::string& name, archive_entry* entry) const {
    const unsigned mode = (::archive_entry_perm(entry) & kPermissions) | S_IRUSR | S_IWUSR;
    const Fd file{::openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
    if (!file) return system_failure("cannot unpack " + path_);
    if (::archive_read_data_into_fd(input_, file.get()) != ARCHIVE_OK) {
      return archive_failure("cannot unpack " + path_, input_);
    }
    // A snapshot holds no times. Its files stay new, since zip and so pip refuse dates before 1980.
    if (const timespec modified{.tv_sec = ::archive_entry_mtime(entry)}; modified.tv_sec != 0) {
      ::futimens(file.get(), std::array{modified, modified}.data());
    }
    return {};
  }

  archive* input_;
  Fd root_;
  std::string path_;
};

}  // namespace

Result<> pack_folder(const std::string& folder, const std::string& archive,
                     std::vector<std::string>* unreadable) {
  const auto entries = list_folder(folder, unreadable);
  return entries ? write_archive(folder, *entries, archive) : entries.failure();
}

Result<> pack_snapshot(const std::string& folder, const std::string& archive) {
  auto entries = list_snapshot(folder);
  if (!entries) return entries.failure();
  if (auto checked = check_snapshot_size(folder, *entries); !checked) return checked;
  for (FolderEntry& entry : *entries) {
    entry.mode = (entry.mode & S_IFMT) | ((entry.mode & S_IXUSR) != 0 ? 0755 : 0644);
    entry.modified = 0;
  }
  return write_archive(folder, *entries, archive);
}

Result<> unpack_folder(const std::string& archive, const std::string& folder) {
  const Fd file{::open(archive.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return system_failure("cannot read " + archive);
  const Archive input{::archive_read_new(), ::archive_read_free};
  if (::archive_read_support_format_tar(input.get()) != ARCHIVE_OK ||
      ::archive_read_support_filter_zstd(input.get()) != ARCHIVE_OK ||
      ::archive_read_open_fd(input.get(), file.get(), kBlockBytes) != ARCHIVE_OK) {
    return archive_failure("cannot unpack " + archive, input.get());
  }
  if (auto made = make_folders(folder); !made) return made;
  Fd root{::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!root) return system_failure("cannot open " + folder);

  Extractor extractor{input.get(), std::move(root)};
  for (std::size_t count = 0; count <= limits::kArchiveEntries; ++count) {
    archive_entry* entry = nullptr;
    const int outcome = ::archive_read_next_header(input.get(), &entry);
    if (outcome == ARCHIVE_EOF) return {};
    if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) {
      return archive_failure("cannot unpack " + archive, input.get());
    }
    if (auto extracted = extractor.extract(entry); !extracted) return extracted;
  }
  return invalid(fmt::format("{} holds more than {} files", archive, limits::kArchiveEntries));
}

}  // namespace tunemq::io
