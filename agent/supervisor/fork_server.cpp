#include "agent/supervisor/fork_server.hpp"

#include <array>
#include <cstdlib>

namespace tunemq::supervisor {

Result<ForkServer> ForkServer::start(const LaunchRequest& launch, Descriptors descriptors) {
  auto ends = Channel::open();
  if (!ends) return ends.failure();
  descriptors.server = ends->second.get();
  const auto pid = spawn(*launch.fork_server, launch, descriptors);
  if (!pid) return pid.failure();
  return ForkServer{*pid, std::move(ends->first)};
}

Result<> ForkServer::request(const ProcessCommand& command, const Descriptors& descriptors) const {
  std::string fields = command.folder + '\0' + std::to_string(command.argv.size());
  for (const std::string& word : command.argv) fields += '\0' + word;
  for (const std::string& entry : command.variables) fields += '\0' + entry;
  return channel_.send(fields,
                       std::array{descriptors.output, descriptors.errors, descriptors.reports});
}

std::optional<ForkServer::Reply> ForkServer::receive() {
  auto packet = channel_.receive();
  if (!packet) return std::nullopt;
  std::string& words = packet->bytes;
  if (words == "ready") return Reply{.kind = Reply::Kind::ready};
  char* rest = words.data() + (words.find(' ') + 1);
  if (words.starts_with("refused ")) return Reply{.reason = rest};
  return Reply{.kind = words.starts_with("forked ") ? Reply::Kind::forked : Reply::Kind::exited,
               .pid = static_cast<int>(std::strtol(rest, &rest, 10)),
               .status = static_cast<int>(std::strtol(rest, &rest, 10)),
               .cpu = Seconds{std::strtod(rest, &rest)},
               .peak_memory = std::strtoll(rest, &rest, 10)};
}

}  // namespace tunemq::supervisor
