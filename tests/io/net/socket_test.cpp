#include "io/net/socket.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <zmq.hpp>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "schemas/base/limits.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::io {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Seconds kPatience = 30s;
const std::string kAnyPort = "tcp://127.0.0.1:*";

auto next_from(auto& socket) {
  for (const Seconds deadline = monotonic_time() + kPatience; monotonic_time() < deadline;) {
    if (auto message = socket.receive()) return *message;
    std::array items{socket.pollable()};
    poll(items, 100ms);
  }
  throw std::runtime_error("no message arrived");
}

void expect_round_trip(Listener& listener, const std::string& address, const ClientAccess& access) {
  Connection connection = must(Connection::open(address, access));
  ASSERT_TRUE(connection.send("ping", kPatience));
  const Listener::Message message = next_from(listener);
  EXPECT_EQ(message.frame, "ping");
  ASSERT_TRUE(listener.send(message.peer, "pong"));
  EXPECT_EQ(next_from(connection), "pong");
  EXPECT_FALSE(connection.refusal());
}

class Sockets : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder_.path() + "/" + name; }
  ClientAccess client_of(const std::string& keys) const {
    return must(load_client_access(must(generate_keys(path(keys), "client")).client));
  }
  ServerAccess server_of(const std::string& keys) const {
    must(generate_keys(path(keys), "client"));
    return must(load_server_access(path(keys), false));
  }
  /// Knows the broker's public key, but is not on its list.
  ClientAccess stranger_to(const std::string& keys) const {
    ClientAccess access = client_of("other");
    access.keys->broker = server_of(keys).keys->own.public_key;
    return access;
  }

  /// Why a client is refused, once it is sure that nothing of its got through.
  static std::string refusal_of(const ClientAccess& client, const ServerAccess& server) {
    Listener listener = must(Listener::open(server));
    Connection connection = must(Connection::open(must(listener.bind(kAnyPort)), client));
    EXPECT_FALSE(connection.send("ping", kPatience));
    EXPECT_FALSE(listener.receive());
    const Failure refusal = connection.refusal().value();
    EXPECT_EQ(refusal.code, FailureCode::denied);
    return refusal.message;
  }

 private:
  TemporaryFolder folder_ = must(TemporaryFolder::make());
};

TEST(Addresses, AreWrittenInFull) {
  EXPECT_THAT(must(split_addresses("a:7700, TCP://b.example:1/,[::1]:2,ipc:///x/y,\n")),
              ElementsAre("tcp://a:7700", "tcp://b.example:1", "tcp://[::1]:2", "ipc:///x/y"));
}

TEST(Addresses, SayWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"broker", "no port"},
      {"tcp://:7700", "no host"},
      {"a b:1", "no valid host"},
      {"::1:7700", "brackets"},
      {"a:70000", "port from 1 to 65535"},
      {"a:*", "own host and port"},
      {"http://a:80", "http://"},
      {"ipc:///" + std::string(200, 'x'), "107 bytes"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(split_addresses(text).failure().message, HasSubstr(cause)) << text;
  }
}

TEST_F(Sockets, NeedNoKeysOnLoopbackOrByItsName) {
  Listener listener = must(Listener::open({}));
  expect_round_trip(listener, must(listener.bind(kAnyPort)), {});
  const std::string named = must(listener.bind("localhost:0"));
  EXPECT_THAT(named, testing::MatchesRegex("tcp://localhost:[0-9]+"));
  expect_round_trip(listener, named, {});
}

TEST_F(Sockets, RefuseToListenOnANetworkWithoutKeys) {
  EXPECT_THAT(must(Listener::open({})).bind("tcp://*:*").failure().message,
              AllOf(HasSubstr("tunemq keygen"), HasSubstr("--insecure")));
  EXPECT_THAT(Publisher::open("tcp://0.0.0.0:*", {}).failure().message, HasSubstr("--insecure"));
}

TEST_F(Sockets, UseKeysOnTcpButNeverOnUnixSockets) {
  Listener listener = must(Listener::open(server_of("keys")));
  const std::string tcp = must(listener.bind(kAnyPort));
  const std::string local = must(listener.bind("ipc://" + path("socket")));

  expect_round_trip(listener, tcp, client_of("keys"));
  expect_round_trip(listener, local, {});
  expect_round_trip(listener, local, client_of("other"));
  EXPECT_FALSE(must(Connection::open(tcp, {})).send("ping", kPatience));
}

TEST_F(Sockets, TellEachKindOfWrongKeyApart) {
  EXPECT_THAT(refusal_of(stranger_to("keys"), server_of("keys")), HasSubstr("does not admit"));
  EXPECT_THAT(refusal_of(client_of("other"), server_of("keys")), HasSubstr("is not the one"));
  EXPECT_THAT(refusal_of({}, server_of("keys")), HasSubstr("needs a key"));
  EXPECT_THAT(refusal_of(client_of("keys"), {}), HasSubstr("uses no keys"));
}

TEST_F(Sockets, DoNotBlameKeysWhenAProxyHangsUp) {
  zmq::context_t context;
  zmq::socket_t proxy{context, zmq::socket_type::stream};
  proxy.set(zmq::sockopt::linger, 0);
  proxy.bind(kAnyPort);
  Connection connection =
      must(Connection::open(proxy.get(zmq::sockopt::last_endpoint), client_of("keys")));

  for (int hung_up = 0; hung_up < 3;) {
    zmq::message_t peer;
    zmq::message_t bytes;
    ASSERT_TRUE(proxy.recv(peer) && proxy.recv(bytes));
    if (bytes.empty()) continue;
    proxy.send(peer, zmq::send_flags::sndmore);
    proxy.send(zmq::message_t{}, zmq::send_flags::none);
    ++hung_up;
  }
  EXPECT_FALSE(connection.refusal());
}

TEST_F(Sockets, PublishOnlyToAdmittedKeys) {
  Publisher publisher = must(Publisher::open(kAnyPort, server_of("keys")));
  zmq::context_t context;
  const auto subscribe = [&](const ClientAccess& access) {
    zmq::socket_t socket{context, zmq::socket_type::sub};
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 10);
    socket.set(zmq::sockopt::subscribe, "digits");
    if (access.keys) {
      socket.set(zmq::sockopt::curve_serverkey, access.keys->broker);
      socket.set(zmq::sockopt::curve_publickey, access.keys->own.public_key);
      socket.set(zmq::sockopt::curve_secretkey, access.keys->own.secret_key);
    }
    socket.connect(publisher.address());
    return socket;
  };
  std::array unwelcome{subscribe(stranger_to("keys")), subscribe(client_of("other")),
                       subscribe({})};
  zmq::socket_t welcome = subscribe(client_of("keys"));

  std::vector<std::string> parts;
  zmq::message_t part;
  for (const Seconds end = monotonic_time() + kPatience; parts.empty() && monotonic_time() < end;) {
    publisher.publish("digits", "news");
    while (parts.size() < 2 && welcome.recv(part)) parts.push_back(part.to_string());
  }
  EXPECT_THAT(parts, ElementsAre("digits", "news"));
  for (zmq::socket_t& socket : unwelcome) {
    publisher.publish("digits", "news");
    EXPECT_FALSE(socket.recv(part));
  }
}

TEST_F(Sockets, NeverTakeOverAnAddressOrAFile) {
  Listener first = must(Listener::open({}));
  Listener second = must(Listener::open({}));
  must(replace_file(path("notes"), "mine"));

  for (const std::string& address : {kAnyPort, "ipc://" + path("socket")}) {
    EXPECT_EQ(second.bind(must(first.bind(address))).failure().code, FailureCode::conflict);
  }
  EXPECT_THAT(second.bind("ipc://" + path("notes")).failure().message, HasSubstr("in the way"));
  EXPECT_EQ(must(read_file(path("notes"))), "mine");
}

TEST_F(Sockets, FreeTheirAddressAsTheyGo) {
  const Connection bystander = must(Connection::open("ipc://" + path("other"), {}));
  for (int round = 0; round < 50; ++round) {
    must(must(Listener::open({})).bind("ipc://" + path("socket")));
  }
}

TEST_F(Sockets, QueueNothingForAnAbsentBrokerAndFindItLater) {
  const std::string address = "ipc://" + path("socket");
  Connection connection = must(Connection::open(address, {}));
  EXPECT_FALSE(connection.send("stale"));

  Listener listener = must(Listener::open({}));
  must(listener.bind(address));
  ASSERT_TRUE(connection.send("fresh", kPatience));
  EXPECT_EQ(next_from(listener).frame, "fresh");
}

TEST_F(Sockets, CarryTheLargestFrameAndSurviveALargerOne) {
  Listener listener = must(Listener::open(server_of("keys")));
  Connection connection = must(Connection::open(must(listener.bind(kAnyPort)), client_of("keys")));

  EXPECT_FALSE(connection.send(std::string(limits::kMessageBytes + 1, 'x'), kPatience));
  ASSERT_TRUE(connection.send(std::string(limits::kMessageBytes, 'x'), kPatience));
  EXPECT_EQ(next_from(listener).frame.size(), limits::kMessageBytes);
}

TEST_F(Sockets, NeverBlockOnAPeerThatDoesNotRead) {
  Listener listener = must(Listener::open({}));
  Connection connection = must(Connection::open(must(listener.bind(kAnyPort)), {}));
  ASSERT_TRUE(connection.send("ping", kPatience));
  const std::string peer = next_from(listener).peer;

  int sent = 0;
  while (sent < 100'000 && listener.send(peer, std::string(4096, 'x'))) ++sent;
  EXPECT_LT(sent, 100'000);
  EXPECT_FALSE(listener.send("nobody", "lost"));
}

TEST_F(Sockets, KeysAreSecretAndNeverOverwritten) {
  const KeyFiles first = must(generate_keys(path("keys"), "client"));
  const std::string content = must(read_file(first.client)) + must(read_file(first.broker));
  const KeyFiles again = must(generate_keys(path("keys"), "client"));
  must(generate_keys(path("keys"), "laptop"));

  EXPECT_TRUE(first.new_broker && first.new_client);
  EXPECT_FALSE(again.new_broker || again.new_client);
  EXPECT_EQ(must(read_file(first.client)) + must(read_file(first.broker)), content);
  for (const std::string& file : {first.broker, first.client}) {
    struct stat status{};
    ASSERT_EQ(::stat(file.c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0600);
  }
  for (const char* name : {"../up", "broker", ""}) EXPECT_FALSE(generate_keys(path("keys"), name));
}

TEST_F(Sockets, ARevokedKeyStaysRevoked) {
  must(generate_keys(path("keys"), "laptop"));
  must(remove_tree(path("keys/clients/laptop.pub")));
  must(generate_keys(path("keys"), "laptop"));
  EXPECT_FALSE(exists(path("keys/clients/laptop.pub")));
}

TEST_F(Sockets, KeyFilesAreReadAsPeopleSaveThemOrNamedAsWrong) {
  const KeyFiles files = must(generate_keys(path("keys"), "client"));
  const std::string text = must(read_file(files.client));
  std::string utf16 = "\xff\xfe";
  for (const char letter : text + "\r\n") utf16 += {letter, '\0'};
  must(replace_file(path("saved"), utf16));
  must(replace_file(path("cut"), text.substr(0, 90)));

  EXPECT_EQ(must(load_client_access(path("saved"))).keys->broker, client_of("keys").keys->broker);
  EXPECT_THAT(load_client_access(path("cut")).failure().message, HasSubstr("not a key file"));
  EXPECT_THAT(load_client_access(path("keys")).failure().message, HasSubstr("is a folder"));
  EXPECT_THAT(load_client_access(files.broker).failure().message, HasSubstr("not a client's"));
  EXPECT_THAT(load_server_access(path("none"), false).failure().message, HasSubstr("keygen"));
}

}  // namespace
}  // namespace tunemq::io
