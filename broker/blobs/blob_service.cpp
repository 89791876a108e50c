#include "broker/blobs/blob_service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "broker/blobs/logs.hpp"
#include "broker/blobs/task_queues.hpp"
#include "broker/blobs/upload.hpp"
#include "io/clock.hpp"
#include "io/files/fd.hpp"
#include "io/log.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {
namespace {

using namespace blob_request;
using namespace std::chrono_literals;

constexpr std::size_t kStoreThreads = 8;
/// Each request may hold a chunk in memory. With this many unanswered, the socket is not read.
constexpr std::size_t kMaxPendingRequests = 64;
/// Each open upload holds a file descriptor, or on S3 one part in memory.
constexpr std::size_t kMaxUploads = 256;
constexpr std::int64_t kHighestOffset = std::int64_t{1} << 60U;
constexpr Seconds kUnusedSharedLifetime = 1h;
constexpr Seconds kUnfinishedUploadLifetime = 6h;

/// `blob_find` and the sweep use one queue. Otherwise a sweep could remove a blob just after a
/// client was told that it need not upload it.
const std::string kSharedQueue = "shared";
const std::string kRemovalQueue = "removals";

Failure try_later(std::string reason) { return {FailureCode::unreachable, std::move(reason)}; }

void log_if_failed(const Result<>& result) {
  if (!result) io::log_warning(result.failure().message);
}

template <class Request>
Result<> check_bounds(const Request& request) {
  if constexpr (requires { request.offset; }) {
    if (request.offset < 0 || request.offset > kHighestOffset) {
      return invalid(fmt::format("the offset {} is out of range", request.offset));
    }
  }
  if constexpr (requires { request.data; }) {
    if (std::ssize(request.data.data) > kChunkBytes) {
      return invalid(fmt::format("a chunk holds at most {} bytes", kChunkBytes));
    }
  }
  return check_key(request.key);
}

}  // namespace

/// One thread owns the socket. It hands each call of the store to TaskQueues, and sends the reply
/// once that call has returned.
class BlobService::Server {
 public:
  Server(std::unique_ptr<BlobStore> store, io::Listener listener,
         std::vector<std::string> addresses, Seconds upload_timeout)
      : store_(std::move(store)),
        listener_(std::move(listener)),
        addresses_(std::move(addresses)),
        upload_timeout_(upload_timeout),
        thread_([this] { serve(); }) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    stopping_ = true;
    wakeup_.signal();
  }

  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

  [[nodiscard]] BlobStore& store() const { return *store_; }

  void remove(std::string key) {
    tasks_.add(kRemovalQueue, [this, key = std::move(key)] {
      const Result<> removed = store_->remove(key);
      log_if_failed(removed ? remove_log(*store_, key) : removed);
    });
  }

  void remove_prefix(std::string prefix) {
    const std::scoped_lock lock{mutex_};
    const auto entry = prefixes_being_removed_.insert(std::move(prefix));
    tasks_.add(kRemovalQueue, [this, entry] {
      log_if_failed(store_->remove_prefix(*entry));
      const std::scoped_lock done{mutex_};
      prefixes_being_removed_.erase(entry);
    });
  }

  void sweep_shared(std::set<std::string> referenced) {
    tasks_.add(kSharedQueue, [this, referenced = std::move(referenced)] {
      const auto entries = store_->list(std::string(kSharedPrefix));
      if (!entries) return log_if_failed(entries.failure());
      for (const BlobStore::Entry& entry : *entries) {
        if (!referenced.contains(entry.key) &&
            entry.modified < io::unix_time() - kUnusedSharedLifetime) {
          log_if_failed(store_->remove(entry.key));
        }
      }
      log_if_failed(store_->remove_unfinished_uploads(io::unix_time() - kUnfinishedUploadLifetime));
    });
  }

 private:
  struct Caller {
    std::string peer;
    std::int64_t id = 0;
  };
  struct OpenUpload {
    std::shared_ptr<Upload> upload = std::make_shared<Upload>();
    Seconds last_chunk_time{};
    bool has_last_chunk = false;
  };

  void serve() {
    while (!stopping_) {
      const bool can_receive = pending_requests_ < kMaxPendingRequests;
      std::array items{io::Pollable{.fd = wakeup_.fd()}, listener_.pollable()};
      io::poll(std::span(items).first(can_receive ? 2 : 1),
               uploads_.empty() ? 24h : upload_timeout_);
      wakeup_.clear();
      send_replies();
      while (pending_requests_ < kMaxPendingRequests) {
        auto message = listener_.receive();
        if (!message) break;
        dispatch(*std::move(message));
      }
      drop_uploads([this](const OpenUpload& open) {
        return io::monotonic_time() - open.last_chunk_time > upload_timeout_;
      });
    }
  }

  void send_replies() {
    std::unique_lock lock{mutex_};
    const auto replies = std::exchange(replies_, {});
    lock.unlock();
    for (const auto& [peer, frame] : replies) listener_.send(peer, frame);
    pending_requests_ -= replies.size();
  }

  void dispatch(io::Listener::Message message) {
    const auto envelope = open_envelope(std::move(message.frame));
    const Caller caller{std::move(message.peer), envelope ? envelope->id : 0};
    const Result<> handled =
        envelope ? decode_and_handle<Put, Find, Get, WriteLog, ReadLog>(caller, *envelope)
                 : envelope.failure();
    if (!handled) listener_.send(caller.peer, encode_reply(caller.id, handled.failure()));
  }

  template <class Request, class... Others>
  Result<> decode_and_handle(const Caller& caller, const Envelope& envelope) {
    if (envelope.type == Request::kType) {
      auto request = decode<Request>(envelope.message.root());
      if (!request) return request.failure();
      if (auto checked = check_bounds(*request); !checked) return checked;
      if (is_being_removed(request->key)) return try_later(request->key + " is being removed");
      return handle(caller, *std::move(request));
    }
    if constexpr (sizeof...(Others) > 0) {
      return decode_and_handle<Others...>(caller, envelope);
    } else {
      return invalid(
          fmt::format("this is the broker's blob socket, which takes no '{}'; connect to the "
                      "address of --listen",
                      envelope.type));
    }
  }

  Result<> handle(const Caller& caller, Put put) {
    const std::string queue = "upload " + put.upload;
    auto upload = upload_for(put);
    if (!upload) return upload.failure();
    reply_from_queue(queue, caller, [this, upload = *std::move(upload), put = std::move(put)] {
      return upload->add(*store_, put);
    });
    return {};
  }

  Result<> handle(const Caller& caller, Find find) {
    reply_from_queue(kSharedQueue, caller,
                     [this, key = std::move(find.key)]() -> Result<Find::Reply> {
                       const Result<> touched = store_->touch(key);
                       if (!touched && touched.failure().code != FailureCode::not_found)
                         return touched.failure();
                       return Find::Reply{.found = static_cast<bool>(touched)};
                     });
    return {};
  }

  Result<> handle(const Caller& caller, Get get) {
    // Reads need no order, so each has a queue of its own.
    const std::string queue = fmt::format("get {} {}", caller.id, caller.peer);
    reply_from_queue(queue, caller, [this, get = std::move(get)]() -> Result<Piece> {
      auto bytes = store_->read(get.key, get.offset, kChunkBytes);
      if (!bytes) return bytes.failure();
      return Piece{get.offset, Bytes{*std::move(bytes)}};
    });
    return {};
  }

  Result<> handle(const Caller& caller, WriteLog write) {
    const std::string queue = "log " + write.key;
    reply_from_queue(queue, caller, [this, write = std::move(write)]() -> Result<WriteLog::Reply> {
      const Result<> written = write_log(*store_, write.key, write.offset, write.data.data);
      if (!written) return written.failure();
      return WriteLog::Reply{};
    });
    return {};
  }

  Result<> handle(const Caller& caller, const ReadLog& read) {
    reply_from_queue("log " + read.key, caller,
                     [this, read] { return read_log(*store_, read.key, read.offset); });
    return {};
  }

  /// Runs `work` in the named queue, and sends the caller what it returns.
  void reply_from_queue(const std::string& queue, const Caller& caller, auto work) {
    ++pending_requests_;
    tasks_.add(queue, [this, caller, work = std::move(work)] {
      const auto reply = work();
      if (!reply && reply.failure().code != FailureCode::invalid) log_if_failed(reply.failure());
      post_reply(caller, encode_reply(caller.id, reply));
    });
  }

  /// Passes a reply from a queue's thread to the socket's thread.
  void post_reply(const Caller& caller, std::string frame) {
    const std::scoped_lock lock{mutex_};
    replies_.emplace_back(caller.peer, std::move(frame));
    wakeup_.signal();
  }

  /// Finds or opens the upload that a chunk belongs to. A finished upload is kept for a while, so
  /// that a client who missed the last reply does not have to send the whole blob again.
  Result<std::shared_ptr<Upload>> upload_for(const Put& put) {
    if (put.upload.empty()) return invalid("a chunk needs the id of its upload");
    if (!uploads_.contains(put.upload)) {
      // There is nothing to remember about a blob of one chunk, or about a late chunk of an upload
      // that was dropped.
      if (put.sha256 || put.offset != 0) return std::make_shared<Upload>();
      if (uploads_.size() >= kMaxUploads) drop_uploads(std::mem_fn(&OpenUpload::has_last_chunk));
      if (uploads_.size() >= kMaxUploads) return try_later("the broker has too many uploads");
    }
    OpenUpload& open = uploads_[put.upload];
    open.last_chunk_time = io::monotonic_time();
    open.has_last_chunk = put.sha256.has_value();
    return open.upload;
  }

  void drop_uploads(const std::function<bool(const OpenUpload&)>& condition) {
    for (auto entry = uploads_.begin(); entry != uploads_.end();) {
      if (!condition(entry->second)) {
        ++entry;
        continue;
      }
      // Destroying an unfinished upload calls the store, which this thread must not wait for.
      tasks_.add("upload " + entry->first, [upload = std::move(entry->second.upload)] {});
      entry = uploads_.erase(entry);
    }
  }

  bool is_being_removed(const std::string& key) {
    const std::scoped_lock lock{mutex_};
    return std::ranges::any_of(prefixes_being_removed_,
                               [&](const std::string& prefix) { return key.starts_with(prefix); });
  }

  std::unique_ptr<BlobStore> store_;
  io::Listener listener_;
  std::vector<std::string> addresses_;
  Seconds upload_timeout_;

  // Only the socket's thread uses these.
  std::map<std::string, OpenUpload> uploads_;
  std::size_t pending_requests_ = 0;

  std::mutex mutex_;                                          ///< Guards the next two members.
  std::vector<std::pair<std::string, std::string>> replies_;  ///< Peers and frames.
  /// An import may reuse the keys of an experiment that was just deleted, and must wait for that.
  std::multiset<std::string> prefixes_being_removed_;

  io::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  TaskQueues tasks_{kStoreThreads};
  std::jthread thread_;
};

Result<BlobService> BlobService::start(const Options& options) {
  auto store = open_blob_store(options.store);
  if (!store) return store.failure();
  log_if_failed((*store)->remove_unfinished_uploads(io::unix_time() - kUnfinishedUploadLifetime));

  auto listener = io::Listener::open(options.access);
  if (!listener) return listener.failure();
  std::vector<std::string> addresses;
  for (const std::string& wanted : options.addresses) {
    const auto bound = listener->bind(wanted);
    if (!bound) return bound.failure();
    io::Address address = *io::parse_address(*bound);
    if (address.host == "0.0.0.0" || address.host == "::") address.host = "*";
    addresses.push_back(address.text());
  }
  return BlobService{std::make_unique<Server>(*std::move(store), *std::move(listener),
                                              std::move(addresses), options.upload_timeout)};
}

BlobService::BlobService(std::unique_ptr<Server> server) : server_(std::move(server)) {}
BlobService::BlobService(BlobService&& other) noexcept = default;
BlobService& BlobService::operator=(BlobService&& other) noexcept = default;
BlobService::~BlobService() = default;

const std::vector<std::string>& BlobService::addresses() const { return server_->addresses(); }
Result<std::string> BlobService::read(const std::string& key, std::int64_t offset,
                                      std::int64_t size) const {
  return server_->store().read(key, offset, size);
}
void BlobService::remove(std::string key) { server_->remove(std::move(key)); }
void BlobService::remove_prefix(std::string prefix) { server_->remove_prefix(std::move(prefix)); }
void BlobService::sweep_shared(std::set<std::string> referenced) {
  server_->sweep_shared(std::move(referenced));
}

}  // namespace tunemq::broker
