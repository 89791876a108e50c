#include "broker/redis/append_only_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "io/log.hpp"

namespace tunemq::broker {
namespace {

/// Finds the last part of a type in the manifest, whose lines read `file NAME seq 1 type b`.
std::optional<std::string> last_part_name(const std::string& server_folder, std::string_view type) {
  const auto manifest =
      io::read_file(fmt::format("{}/{}/appendonly.aof.manifest", server_folder, kAppendOnlyFolder));
  std::istringstream lines{manifest ? *manifest : ""};
  std::optional<std::string> name;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(fmt::format(" type {}", type)) == std::string::npos) continue;
    std::string keyword;
    std::istringstream{line} >> keyword >> name.emplace();
  }
  return name;
}

Result<std::int64_t> size_without_trailing_zeros(int fd, std::int64_t size) {
  constexpr std::int64_t kBlock = 65'536;
  while (size > 0) {
    const std::int64_t start = std::max<std::int64_t>(0, size - kBlock);
    const auto block = io::read_range(fd, start, size - start);
    if (!block) return block.failure();
    const std::size_t last = block->find_last_not_of('\0');
    if (last != std::string::npos) return start + static_cast<std::int64_t>(last) + 1;
    size = start;
  }
  return size;
}

}  // namespace

std::optional<std::string> base_part_name(const std::string& server_folder) {
  return last_part_name(server_folder, "b");
}

std::string growing_part_path(const std::string& server_folder) {
  const auto name = last_part_name(server_folder, "i");
  return name ? fmt::format("{}/{}/{}", server_folder, kAppendOnlyFolder, *name)
              : server_folder + "/appendonly.aof";  // Redis 6 has this one file.
}

Result<> cut_trailing_zeros(const std::string& server_folder) {
  const std::string path = growing_part_path(server_folder);
  const io::Fd file{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  if (!file) return {};  // There is none yet, or else the server will say what is wrong with it.
  // Commands end in a line break, but a binary snapshot may end in a zero.
  const auto start = io::read_range(file.get(), 0, 1);
  if (start && *start == "R") return {};

  const std::int64_t size = ::lseek(file.get(), 0, SEEK_END);
  const auto kept = size_without_trailing_zeros(file.get(), size);
  if (!kept) return Failure{FailureCode::system, path + ": " + kept.failure().message};
  if (*kept == size) return {};
  if (::ftruncate(file.get(), *kept) != 0) return io::system_failure("cannot repair " + path);
  io::log_warning(fmt::format("cut {} zeros, as a power cut leaves them, off the end of {}",
                              size - *kept, path));
  return {};
}

}  // namespace tunemq::broker
