/// `tunemq keygen` writes the key files with which a broker admits agents and clients.

#include <iostream>

#include "cli/command.hpp"
#include "io/net/keys.hpp"

namespace tunemq::cli {
namespace {

class KeygenCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Make the keys that a broker needs to listen on a network");
    arguments.option("DIR", "DIR", folder_, "The folder of keys; nothing in it is overwritten");
    arguments.option("--client", "NAME", client_, "The client to admit; its key is DIR/NAME.key");
    arguments.examples({"tunemq keygen keys", "tunemq keygen keys --client laptop",
                        "tunemq broker --listen tcp://0.0.0.0:7700 --keys keys",
                        "tunemq agent --broker tcp://broker:7700 --key keys/client.key"});
  }

  Result<int> run() override {
    while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
    const auto files = io::generate_keys(folder_, client_);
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
    if (!files->new_broker) std::cout << "A running broker admits it after a restart\n";
    return kExitSuccess;
  }

 private:
  std::string folder_;
  std::string client_ = "client";
};

const Registration<KeygenCommand> kKeygenCommand{"keygen"};

}  // namespace
}  // namespace tunemq::cli
