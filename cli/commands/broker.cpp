/// `tunemq broker`: reads the flags, and hands over to broker::serve.
#include <fmt/format.h>

#include "broker/server.hpp"
#include "cli/command.hpp"
#include "io/log.hpp"
#include "io/process/process.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr std::string_view kDefaultAddress = "tcp://127.0.0.1:7700";

class Broker final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Keep experiments in Redis, and push their trials to agents");
    arguments.option("--listen", "ADDR", listen_,
                     fmt::format("Where clients and agents connect ({})", kDefaultAddress));
    arguments.option("--redis", "URL", redis_,
                     "redis[s]://[USER:PASSWORD@]HOST:PORT, or TUNEMQ_REDIS (a private one)");
    arguments.option("--dir", "DIR", folder_, "For blobs and the private Redis");
    arguments.option("--blobs", "URL", blobs_, "A folder or s3://BUCKET/PREFIX (in --dir)");
    arguments.option("--blob-port", "PORT", blob_port_, "The port for files (any that is free)");
    arguments.option("--publish", "ADDR", publish_, "Also send results to a ZeroMQ PUB socket");
    arguments.option("--keys", "DIR", keys_, "From tunemq keygen; needed beyond loopback");
    arguments.flag("--insecure", insecure_, "Let anyone who can reach it run code, with no keys");
    arguments.option("--agent-timeout", "TIME", agent_timeout_, "A silent agent is then lost");
    arguments.flag("--log-json", log_json_, "Log one JSON object a line");
    arguments.flag("--on-demand", on_demand_, "Serve only --dir, for as long as commands use it");
    arguments.examples({"tunemq broker --listen tcp://127.0.0.1:7700",
                        "tunemq broker --listen tcp://0.0.0.0:7700 --keys keys "
                        "--redis redis://redis:6379"});
  }

  Result<int> run() override {
    io::configure_log(io::LogLevel::info, log_json_ ? io::LogFormat::json : io::LogFormat::text);
    const auto options = read_options();
    if (!options) return options.failure();
    if (auto served = broker::serve(*options); !served) return served.failure();
    return kExitSuccess;
  }

 private:
  Result<broker::ServerOptions> read_options() {
    broker::ServerOptions options{
        .folder = folder_, .publish = publish_, .blobs = blobs_, .on_demand = on_demand_};
    if (!on_demand_) {
      if (!listen_) listen_ = kDefaultAddress;
      if (!redis_) redis_ = io::environment_variable("TUNEMQ_REDIS");
    }
    if (listen_) {
      const auto address = io::parse_address(*listen_);
      if (!address) return address.failure();
      options.listen = *address;
    }
    if (redis_) {
      const auto address = broker::parse_redis_address(*redis_);
      if (!address) return address.failure();
      options.redis = *address;
    }
    if (blob_port_) {
      if (*blob_port_ < 1 || *blob_port_ > 65'535) return invalid("--blob-port is from 1 to 65535");
      if (!options.listen || options.listen->is_unix()) {
        return invalid("--blob-port needs a TCP address in --listen");
      }
      options.blob_port = static_cast<int>(*blob_port_);
    }
    const auto timeout = parse_duration(agent_timeout_);
    if (!timeout) return invalid("--agent-timeout: " + timeout.failure().message);
    if (*timeout < 2 * kHeartbeat) {
      return invalid("--agent-timeout must be at least two heartbeats, which is " +
                     format_duration(2 * kHeartbeat));
    }
    options.settings.agent_timeout = *timeout;
    auto access = io::load_server_access(keys_, insecure_);
    if (!access) return access.failure();
    options.access = *std::move(access);
    return options;
  }

  std::optional<std::string> listen_;
  std::optional<std::string> redis_;
  std::string folder_ = ".tunemq";
  std::optional<std::string> blobs_;
  std::optional<std::int64_t> blob_port_;
  std::optional<std::string> publish_;
  std::optional<std::string> keys_;
  std::string agent_timeout_ = format_duration(broker::Settings{}.agent_timeout);
  bool insecure_ = false;
  bool log_json_ = false;
  bool on_demand_ = false;
};

const Registration<Broker> kBroker{"broker"};

}  // namespace
}  // namespace tunemq::cli
