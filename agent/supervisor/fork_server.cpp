#include "agent/supervisor/fork_server.hpp"

#include <array>
#include <sstream>

namespace tunemq::supervisor {

Result<ForkServer> ForkServer::start(const Launch& launch, Descriptors descriptors) {
  auto ends = Channel::open();
  if (!ends) return ends.failure();
  descriptors.server = ends->second.get();
  const auto pid = spawn(*launch.warm, launch, descriptors);
  if (!pid) return pid.failure();
  return ForkServer{*pid, std::move(ends->first)};
}

Result<> ForkServer::request(const Command& command, const Descriptors& descriptors) const {
  std::string fields = command.folder + '\0' + std::to_string(command.argv.size());
  for (const std::string& word : command.argv) fields += '\0' + word;
  for (const std::string& entry : command.environment) fields += '\0' + entry;
  return channel_.send(fields, std::array{descriptors.output, descriptors.reports});
}

std::optional<ForkServer::Reply> ForkServer::receive() {
  const auto packet = channel_.receive();
  if (!packet) return std::nullopt;
  std::istringstream words{packet->bytes};
  std::string kind;
  words >> kind >> std::ws;
  Reply reply;
  if (kind == "cold") {
    std::getline(words, reply.reason);
    return reply;
  }
  reply.kind = kind == "forked" ? Reply::Kind::forked : Reply::Kind::exited;
  double cpu = 0;
  words >> reply.number >> cpu >> reply.peak_memory;
  reply.cpu = Seconds{cpu};
  return reply;
}

}  // namespace tunemq::supervisor
