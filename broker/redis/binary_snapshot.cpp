#include "broker/redis/binary_snapshot.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "broker/redis/append_only_file.hpp"
#include "io/files/file_range.hpp"

namespace tunemq::broker {
namespace {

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
  const auto name = base_part_name(server_folder);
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
