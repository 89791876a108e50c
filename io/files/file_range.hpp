/// Parts of files that are too large to hold in memory.
#pragma once

#include <cstdint>
#include <string>

#include "io/files/fd.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::io {

/// `size` bytes from `offset`, or fewer at the end of the file.
Result<std::string> read_range(int fd, std::int64_t offset, std::int64_t size);

/// A file that gets its name only once it is whole. Otherwise it is removed with this object.
class Draft {
 public:
  /// Its temporary name is `prefix` and a random ending. That must lie on the file system of its
  /// final name.
  static Result<Draft> create(const std::string& prefix);
  Draft(Draft&& other) noexcept = default;
  Draft& operator=(Draft&&) = delete;
  ~Draft();

  [[nodiscard]] int fd() const { return file_.get(); }
  /// Replaces any file at `path`.
  Result<> rename(const std::string& path);

 private:
  Draft(Fd file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  Fd file_;
  std::string path_;
};

}  // namespace tunemq::io
