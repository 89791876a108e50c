#include "broker/redis/binary_snapshot.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <sstream>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"

namespace tunemq::broker {
namespace {

/// Finds the snapshot in the manifest, whose line for it reads `file NAME seq 1 type b`.
std::optional<std::string> snapshot_name(const std::string& folder) {
  const auto manifest = io::read_file(folder + "/appendonly.aof.manifest");
  std::istringstream lines{manifest ? *manifest : ""};
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" type b") == std::string::npos) continue;
    std::string keyword;
    std::string name;
    std::istringstream{line} >> keyword >> name;
    return name;
  }
  return std::nullopt;
}

/// The first field of an RDB file is `redis-ver` or `valkey-ver`. Its value follows a length byte.
std::string version_in(std::string_view header) {
  constexpr std::string_view kNameEnd = "-ver";
  const std::size_t name_end = header.find(kNameEnd);
  if (name_end == std::string_view::npos) return "";
  header.remove_prefix(std::min(header.size(), name_end + kNameEnd.size() + 1));
  return std::string(header.substr(0, header.find_first_not_of("0123456789.")));
}

}  // namespace

bool BinarySnapshot::was_refused_in(std::string_view log) const {
  if (log.find("Can't handle RDB format version") != std::string_view::npos) return true;
  // Redis does not know Valkey's signature at all, and takes the file for a damaged one.
  const std::size_t complaint = log.find("Bad file format");
  return product == "Valkey" && complaint != std::string_view::npos &&
         log.find(file_name, complaint) != std::string_view::npos;
}

std::optional<BinarySnapshot> find_binary_snapshot(const std::string& server_folder) {
  constexpr std::int64_t kHeaderBytes = 64;
  const std::string folder = fmt::format("{}/{}", server_folder, kAppendOnlyFolder);
  const auto name = snapshot_name(folder);
  if (!name) return std::nullopt;
  const io::Fd file{::open(fmt::format("{}/{}", folder, *name).c_str(), O_RDONLY | O_CLOEXEC)};
  const auto header = io::read_range(file.get(), 0, kHeaderBytes);
  if (!header || !(header->starts_with("REDIS") || header->starts_with("VALKEY"))) {
    return std::nullopt;
  }
  const bool by_valkey = header->find("valkey-ver") != std::string::npos;
  return BinarySnapshot{*name, by_valkey ? "Valkey" : "Redis", version_in(*header)};
}

}  // namespace tunemq::broker
