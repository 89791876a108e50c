/// The connection underneath a BlobClient, which finds the leading broker and repeats lost
/// requests.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/net/socket.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::io {

/// Requests to the blob socket of whichever broker leads, several at a time. After a silence it
/// finds the socket anew and repeats what is unanswered, so callers see only answers.
class BlobChannel {
 public:
  BlobChannel(std::vector<std::string> brokers, ClientAccess access, Seconds timeout,
              std::function<bool()> cancelled);

  void post(const auto& request) {
    ++last_id_;
    requests_.push_back({.id = last_id_, .frame = encode_message(request, last_id_)});
  }
  /// Waits for the answer to the oldest request.
  Result<Document> take();
  [[nodiscard]] std::size_t pending() const { return requests_.size(); }
  /// Drops the requests that are pending, and their answers.
  void reset();

 private:
  struct Request {
    std::int64_t id = 0;
    std::string frame;
    bool sent = false;
    std::optional<Result<Document>> answer;
  };

  /// One try, from finding the socket if need be to the oldest request's answer.
  Result<Document> try_until(Seconds deadline);
  Result<> connect(Seconds deadline);
  Result<> open_blob_socket(const std::string& broker, const Document& hello);
  void send_and_receive();
  [[nodiscard]] bool cancelled() const { return cancelled_ && cancelled_(); }

  std::vector<std::string> brokers_;
  ClientAccess access_;
  Seconds timeout_;
  std::function<bool()> cancelled_;

  std::optional<Connection> socket_;
  std::string address_;
  Seconds answer_timeout_;  ///< How long to wait for an answer before starting over.
  std::deque<Request> requests_;
  std::int64_t last_id_ = 0;
};

}  // namespace tunemq::io
