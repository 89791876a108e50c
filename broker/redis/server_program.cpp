#include "broker/redis/server_program.hpp"

#include <filesystem>

#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::broker {

std::vector<std::string> find_redis_servers() {
  const auto prefix = std::filesystem::path(io::own_program()).parent_path().parent_path();
  const std::string bundled = prefix / "libexec/tunemq/valkey-server";
  std::vector<std::string> servers;
  for (const char* name : {bundled.c_str(), "valkey-server", "redis-server"}) {
    if (auto path = io::find_program(name)) servers.push_back(*std::move(path));
  }
  return servers;
}

}  // namespace tunemq::broker
