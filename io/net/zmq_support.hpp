/// What the sockets of socket.hpp have in common. Only their .cpp files include this.
#pragma once

#include <cerrno>
#include <optional>
#include <string_view>
#include <zmq.hpp>

#include "schemas/base/units.hpp"

namespace tunemq::io {

/// A socket with the options that every kind needs. Throws zmq::error_t.
[[nodiscard]] zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

/// False if it could not be queued at once. `more`: another part of the message follows.
bool send_part(zmq::socket_t& socket, std::string_view bytes, bool more = false);

/// The next part of a message, if one is there.
[[nodiscard]] std::optional<zmq::message_t> receive_part(zmq::socket_t& socket);

/// Drops the parts that follow `part` in its message.
void skip_rest(zmq::socket_t& socket, const zmq::message_t& part);

/// Returns true as soon as one of `events` holds, else at the timeout or a signal.
bool wait_for(zmq::socket_t& socket, short events, Seconds timeout);

}  // namespace tunemq::io
