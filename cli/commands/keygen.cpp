/// `tunemq keygen` writes the key files with which a broker admits agents and clients.

#include <iostream>

#include "cli/command.hpp"
#include "io/net/keys.hpp"
#include "schemas/base/enums.hpp"

namespace tunemq::cli {
namespace {

class KeygenCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Make the keys that a broker needs to listen on a network");
    arguments.option("DIR", "DIR", folder_, "The folder of keys; nothing in it is overwritten");
    arguments.option("--client", "NAME", client_, "The client to admit; its key is DIR/NAME.key");
    arguments.option("--role", "ROLE", role_,
                     "What it may do: user, agent, reader or admin (admin)");
    arguments.examples({"tunemq keygen keys", "tunemq keygen keys --client ann --role user",
                        "tunemq broker --listen tcp://0.0.0.0:7700 --keys keys",
                        "tunemq agent --broker tcp://broker:7700 --key keys/client.key"});
  }

  Result<int> run() override {
    while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
    const std::optional<Role> role = role_ ? enum_named<Role>(*role_) : std::nullopt;
    if (role_ && !role) {
      return invalid("--role must be user, agent, reader or admin, got '" + *role_ + "'");
    }
    const auto files = io::generate_keys(folder_, client_, role);
    if (!files) return files.failure();

    if (files->new_broker) {
      std::cout << "Wrote " << files->broker << ". Start brokers with --keys " << folder_ << '\n';
    }
    if (!files->new_client) {
      std::cout << "'" << client_ << "' has a key already; add another with --client NAME\n";
      return kExitSuccess;
    }
    std::cout << "Wrote " << files->client
              << ". Agents and clients take it as --key FILE or TUNEMQ_KEY\n";
    return kExitSuccess;
  }

 private:
  std::string folder_;
  std::string client_ = "client";
  std::optional<std::string> role_;
};

const Registration<KeygenCommand> kKeygenCommand{"keygen"};

}  // namespace
}  // namespace tunemq::cli
