/// Whole-file operations. Paths are strings, which keeps <filesystem> out of headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::io {

Result<std::string> read_file(const std::string& path);

enum class Durability : std::uint8_t { cached, synced };

/// Writes beside `path` and renames, so that a reader sees the old content or all of the new.
Result<> replace_file(const std::string& path, std::string_view content,
                      Durability durability = Durability::cached, unsigned mode = 0644);

/// Writes to a file of the kernel's, such as one of a control group.
Result<> write_control(const std::string& path, std::string_view content);

/// Makes a rename or a new entry in the folder durable.
Result<> sync_folder(const std::string& path);

/// With any missing parents.
Result<> make_folders(const std::string& path);

/// Removes a file or a whole folder, following no link. An absent path is no failure.
Result<> remove_tree(const std::string& path);

[[nodiscard]] bool exists(const std::string& path);

/// Absolute, with links resolved as far as the path exists.
[[nodiscard]] std::string absolute_path(const std::string& path);

/// The file of the running program.
[[nodiscard]] std::string own_program();

/// A new folder under `parent` ($TMPDIR by default) that is removed with this object.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> make(const std::string& parent = "");
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace tunemq::io
