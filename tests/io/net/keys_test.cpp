/// Roles, and keys that are added and revoked while a socket is open.
#include <gmock/gmock.h>

#include <zmq.hpp>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/net/socket.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::io {
namespace {

class LiveKeys : public testing::Test {
 protected:
  static constexpr Seconds kLongEnough{60};

  static bool comes_true(const std::function<bool()>& condition) {
    for (const Seconds end = monotonic_time() + kLongEnough; monotonic_time() < end;) {
      if (condition()) return true;
      poll({}, Seconds{0.002});
    }
    return false;
  }

  [[nodiscard]] ClientAccess key(const std::string& name, std::optional<Role> role = {}) const {
    return must(load_client_access(must(generate_keys(folder.path(), name, role)).client));
  }
  [[nodiscard]] std::string admission(const std::string& name) const {
    return folder.path() + "/clients/" + name + ".pub";
  }

  Listener::Message next_message() {
    std::optional<Listener::Message> message;
    comes_true([&] { return (message = listener.receive()).has_value(); });
    return message.value();
  }
  Listener::Message ping(Connection& connection) {
    EXPECT_TRUE(connection.send("ping", kLongEnough));
    return next_message();
  }

  zmq::socket_t plain_socket(zmq::socket_type type, const ClientAccess& client) {
    zmq::socket_t socket{context, type};
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 10);
    socket.set(zmq::sockopt::curve_serverkey, client.keys->broker);
    socket.set(zmq::sockopt::curve_publickey, client.keys->own.public_key);
    socket.set(zmq::sockopt::curve_secretkey, client.keys->own.secret_key);
    return socket;
  }

  TemporaryFolder folder = must(TemporaryFolder::make());
  ClientAccess root = key("root");
  ServerAccess access = must(load_server_access(folder.path(), false));
  Listener listener = must(Listener::open(access));
  std::string address = must(listener.bind("tcp://127.0.0.1:*"));
  zmq::context_t context;
};

TEST_F(LiveKeys, NameTheCallerAsSoonAsTheyAreMade) {
  const std::string local = must(listener.bind("ipc://" + folder.path() + "/socket"));
  const auto caller_at = [&](const std::string& where, const ClientAccess& client) {
    Connection connection = must(Connection::open(where, client));
    const Caller caller = ping(connection).caller;
    return std::pair(caller.name, caller.role);
  };
  using testing::Pair;
  EXPECT_THAT(caller_at(address, root), Pair("root", Role::admin));
  EXPECT_THAT(caller_at(address, key("ann", Role::user)), Pair("ann", Role::user));
  EXPECT_THAT(caller_at(address, key("node", Role::agent)), Pair("node", Role::agent));
  EXPECT_THAT(caller_at(local, {}), Pair("", Role::admin));
}

TEST_F(LiveKeys, ARevokedOneLosesItsConnectionAndNoOtherDoes) {
  Connection kept = must(Connection::open(address, root));
  Connection revoked = must(Connection::open(address, key("ann", Role::user)));
  const std::string kept_peer = ping(kept).peer;
  const std::string revoked_peer = ping(revoked).peer;

  must(remove_tree(admission("ann")));

  EXPECT_TRUE(comes_true([&] { return !revoked.receive() && revoked.refusal(); }));
  EXPECT_FALSE(listener.send(revoked_peer, "secret"));
  EXPECT_EQ(ping(kept).peer, kept_peer);
}

TEST_F(LiveKeys, ANewRoleAppliesToAnOpenConnectionAndAMisspeltOneAdmitsNobody) {
  Connection connection = must(Connection::open(address, root));
  ping(connection);
  const auto set_role = [&](const std::string& role) {
    must(replace_file(admission("root"), R"({"public_key": ")" + root.keys->own.public_key +
                                             R"(", "role": ")" + role + "\"}"));
  };
  set_role("reader");
  EXPECT_TRUE(comes_true([&] { return ping(connection).caller.role == Role::reader; }));

  set_role("raeder");
  EXPECT_TRUE(comes_true([&] { return !connection.receive() && connection.refusal(); }));
  EXPECT_THAT(load_server_access(folder.path(), false).failure().message,
              testing::HasSubstr("root.pub: role must be"));
}

TEST_F(LiveKeys, AreNotPassedOffAsHavingAnotherRole) {
  must(generate_keys(folder.path(), "root", Role::admin));
  EXPECT_THAT(generate_keys(folder.path(), "root", Role::reader).failure().message,
              testing::HasSubstr("with the role admin"));
}

TEST_F(LiveKeys, APeerThatReusesARoutingIdGetsNoRepliesOfTheLastOne) {
  const auto connect_as = [&](const ClientAccess& client) {
    zmq::socket_t socket = plain_socket(zmq::socket_type::dealer, client);
    socket.set(zmq::sockopt::routing_id, "same");
    socket.connect(address);
    EXPECT_TRUE(socket.send(zmq::str_buffer("ping")));
    return socket;
  };
  zmq::socket_t socket = connect_as(root);
  const std::string first = next_message().peer;
  socket.close();

  // The id is refused for as long as the listener still has the first connection.
  std::optional<Listener::Message> second;
  const ClientAccess reader = key("bob", Role::reader);
  for (Seconds wait{0.01}; !second && wait < kLongEnough; wait *= 2) {
    socket = connect_as(reader);
    for (const Seconds end = monotonic_time() + wait; !second && monotonic_time() < end;) {
      poll({}, Seconds{0.002});
      second = listener.receive();
    }
  }
  EXPECT_EQ(second.value().caller.name, "bob");
  EXPECT_FALSE(listener.send(first, "for root"));
}

TEST_F(LiveKeys, TheFeedIsForNoAgentAndNoRevokedKey) {
  Publisher publisher = must(Publisher::open("tcp://127.0.0.1:*", access));
  const auto subscribe = [&](const ClientAccess& client) {
    zmq::socket_t socket = plain_socket(zmq::socket_type::sub, client);
    socket.set(zmq::sockopt::subscribe, "");
    socket.connect(publisher.address());
    return socket;
  };
  const auto hears = [&](zmq::socket_t& socket, const std::string& news) {
    publisher.publish("topic", news);
    bool heard = false;
    for (zmq::message_t part; socket.recv(part);) heard |= part.to_string() == news;
    return heard;
  };
  zmq::socket_t agent = subscribe(key("node", Role::agent));
  zmq::socket_t kept = subscribe(root);
  zmq::socket_t revoked = subscribe(key("bob", Role::reader));
  ASSERT_TRUE(comes_true([&] { return hears(revoked, "early"); }));

  must(remove_tree(admission("bob")));
  // Its handshake makes the publisher read the folder, so the revocation holds once it hears.
  zmq::socket_t newcomer = subscribe(key("cy", Role::reader));
  ASSERT_TRUE(comes_true([&] { return hears(newcomer, "between"); }));

  EXPECT_TRUE(comes_true([&] { return hears(kept, "late"); }));
  EXPECT_FALSE(hears(revoked, "late"));
  EXPECT_FALSE(hears(agent, "late"));
}

}  // namespace
}  // namespace tunemq::io
