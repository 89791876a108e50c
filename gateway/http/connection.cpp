#include "gateway/http/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <cerrno>
#include <sstream>

#include "io/clock.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::gateway {
namespace {

namespace http = boost::beast::http;

/// The time allowed for all headers of a request, so that a slow sender cannot hold a thread.
constexpr Seconds kRequestTimeout{30};
constexpr Seconds kWriteTimeout{60};
/// This is generous because browsers send the cookies of every server on localhost.
constexpr std::uint32_t kLargestHead = 64 * 1024;
constexpr std::size_t kReadBytes = 4096;
constexpr unsigned kHttp11 = 11;

using Parser = http::request_parser<http::empty_body>;

class HttpConnection {
 public:
  HttpConnection(int socket, int stop) : socket_(socket), stop_(stop) {}

  /// Answers one request. Returns false if the connection is then to be closed.
  bool serve_one(const Handler& handler) {
    Parser parser;
    parser.header_limit(kLargestHead);
    const Result<> read = read_head(parser);
    if (!read && read.failure().code != FailureCode::invalid) return false;

    const auto& head = parser.get();
    Request request{.method = std::string(head.method_string()),
                    .target = std::string(head.target())};
    for (const auto& field : head) {
      request.headers[grammar::lowercase(std::string(field.name_string()))] =
          std::string(field.value());
    }
    const Result<> valid = read ? parse_target(request) : read;
    const Response response = valid ? handler(request) : error_response(valid.failure());
    // No route takes a body, so one that follows is never read.
    const bool keep_alive =
        read && parser.is_done() && head.version() == kHttp11 && head.keep_alive();
    return write(response, request.method != "HEAD", keep_alive) && keep_alive;
  }

 private:
  /// Fails as `invalid` for what is not HTTP, and as `unreachable` when no request comes.
  Result<> read_head(Parser& parser) {
    const Seconds deadline = io::monotonic_time() + kRequestTimeout;
    while (true) {
      if (input_.size() > 0) {
        boost::beast::error_code error;
        input_.consume(parser.put(input_.data(), error));
        if (parser.is_header_done()) return {};
        if (error && error != http::error::need_more) {
          return invalid("this is no valid HTTP request: " + error.message());
        }
      }
      if (!receive(deadline - io::monotonic_time())) return Failure{FailureCode::unreachable};
    }
  }

  /// With `keep_alive`, the end of a stream is marked by a last chunk; else by closing.
  bool write(const Response& response, bool with_body, bool keep_alive) {
    http::response<http::empty_body> head;
    head.result(static_cast<unsigned>(response.status));
    head.keep_alive(keep_alive);
    if (!response.content_type.empty()) head.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) head.set(name, value);
    if (response.stream) {
      head.chunked(keep_alive);
    } else if (response.status != HttpStatus::no_content) {
      head.content_length(response.body.size());
    }
    std::ostringstream text;
    text << head.base();
    if (!send(text.str())) return false;
    if (!with_body) return true;
    return response.stream ? write_stream(response, keep_alive) : send(response.body);
  }

  bool write_stream(const Response& response, bool chunked) {
    bool open = true;
    try {
      response.stream([&](std::string_view part) {
        const boost::asio::const_buffer bytes{part.data(), part.size()};
        if (part.empty()) {
          open = open && !peer_has_gone();
        } else {
          open = open && (chunked ? send_buffers(http::make_chunk(bytes)) : send(part));
        }
        return open;
      });
    } catch (const std::exception&) {
      return false;
    }
    return open && (!chunked || send_buffers(http::make_chunk_last()));
  }

  bool send_buffers(const auto& buffers) {
    std::string bytes;
    for (const boost::asio::const_buffer buffer : buffers) {
      bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
    }
    return send(bytes);
  }

  [[nodiscard]] bool send(std::string_view bytes) const {
    while (!bytes.empty()) {
      if (!wait_for(POLLOUT, kWriteTimeout)) return false;
      const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return false;
      if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
    return true;
  }

  bool receive(Seconds timeout) {
    if (!wait_for(POLLIN, timeout)) return false;
    const ssize_t count = ::recv(socket_, input_.prepare(kReadBytes).data(), kReadBytes, 0);
    if (count > 0) input_.commit(static_cast<std::size_t>(count));
    return count > 0 || (count < 0 && errno == EAGAIN);
  }

  /// Waits, and returns whether the socket is ready and whether `stop_` is.
  [[nodiscard]] std::pair<bool, bool> poll(short events, Seconds timeout) const {
    std::array<pollfd, 2> items{{{socket_, events, 0}, {stop_, POLLIN, 0}}};
    const auto limit = std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Seconds{}));
    while (::poll(items.data(), items.size(), static_cast<int>(limit.count())) < 0 &&
           errno == EINTR) {
    }
    return {items[0].revents != 0, items[1].revents != 0};
  }

  [[nodiscard]] bool wait_for(short events, Seconds timeout) const {
    const auto [ready, stopped] = poll(events, timeout);
    return ready && !stopped;
  }

  [[nodiscard]] bool peer_has_gone() const {
    const auto [closed, stopped] = poll(POLLRDHUP, {});
    return closed || stopped;
  }

  int socket_;
  int stop_;
  boost::beast::flat_buffer input_;
};

}  // namespace

void serve_connection(int socket, int stop, const Handler& handler) {
  HttpConnection connection{socket, stop};
  while (connection.serve_one(handler)) {
  }
}

}  // namespace tunemq::gateway
