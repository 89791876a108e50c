#include "broker/blobs/blob_service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "broker/blobs/removals.hpp"
#include "broker/blobs/request_checks.hpp"
#include "broker/blobs/shared_blobs.hpp"
#include "broker/blobs/task_queues.hpp"
#include "broker/blobs/upload.hpp"
#include "io/clock.hpp"
#include "io/files/fd.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {
namespace {

using namespace blob_request;
using namespace std::chrono_literals;

/// Writes to one pack are gathered while their threads wait, so more threads make larger batches.
constexpr std::size_t kStoreThreads = 32;
/// Each request may hold a chunk in memory. With this many unanswered, the socket is not read.
constexpr std::size_t kMaxPendingRequests = 64;
/// Each open upload holds a file descriptor, or on S3 one part in memory.
constexpr std::size_t kMaxUploads = 256;
constexpr Seconds kUnfinishedUploadLifetime = 6h;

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
    shared_.stop_checking();
    stopping_ = true;
    wakeup_.signal();
  }

  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

  [[nodiscard]] PackingStore& store() { return store_; }
  [[nodiscard]] Removals& removals() { return removals_; }
  [[nodiscard]] BlobRights& rights() { return rights_; }

  void sweep_shared(std::set<std::string> referenced) {
    tasks_.add("sweep", [this, referenced = std::move(referenced)] {
      shared_.sweep(referenced);
      const Seconds cutoff = io::unix_time() - kUnfinishedUploadLifetime;
      log_if_failed(store_.underlying().remove_unfinished_uploads(cutoff));
    });
  }

 private:
  /// A request that is still to be answered.
  struct Call {
    std::string peer;
    std::int64_t id = 0;
    Caller caller;
    std::vector<Removals::Permit> permits;

    /// For work that needs no order.
    [[nodiscard]] std::string own_queue() const { return fmt::format("call {} {}", id, peer); }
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
    Call call{std::move(message.peer), envelope ? envelope->id : 0, std::move(message.caller)};
    const Result<> handled =
        envelope ? decode_and_handle<Put, Find, Get, WriteLog, ReadLog, GetMany, ReadLogs, PutMany>(
                       call, *envelope)
                 : envelope.failure();
    if (!handled) listener_.send(call.peer, encode_reply(call.id, handled.failure()));
  }

  template <class Request, class... Others>
  Result<> decode_and_handle(Call& call, const Envelope& envelope) {
    if (envelope.type == Request::kType) {
      auto request = decode<Request>(envelope.message.root());
      if (!request) return request.failure();
      const auto use = check_request(*request);
      if (!use) return use.failure();
      if (auto admitted = admit(call, *use); !admitted) return admitted;
      return handle(call, *std::move(request));
    }
    if constexpr (sizeof...(Others) > 0) {
      return decode_and_handle<Others...>(call, envelope);
    } else {
      return invalid(
          fmt::format("this is the broker's blob socket, which takes no '{}'; connect to the "
                      "address of --listen",
                      envelope.type));
    }
  }

  /// Checks the caller's rights, and gives the call a permit for each experiment that it uses.
  Result<> admit(Call& call, const BlobUse& use) {
    std::set<std::string_view> experiments;
    for (const std::string_view key : use.keys) {
      if (auto allowed = rights_.check(call.caller, use.action, key); !allowed) return allowed;
      experiments.insert(experiment_prefix(key));
    }
    for (const std::string_view prefix : experiments) {
      auto permit = removals_.start_request(std::string(prefix));
      if (!permit) return permit.failure();
      call.permits.push_back(*std::move(permit));
    }
    return {};
  }

  Result<> handle(const Call& call, Put put) {
    // Anyone but an agent may be importing the experiment again.
    if (call.caller.role == Role::agent && removals_.was_deleted(experiment_prefix(put.key))) {
      return Failure{FailureCode::not_found, "the experiment of " + put.key + " was deleted"};
    }
    const std::string queue = "upload " + put.upload;
    auto upload = upload_for(put);
    if (!upload) return upload.failure();
    return reply_from_queue(queue, call, [this, upload = *std::move(upload), put = std::move(put)] {
      return upload->add(store_, put);
    });
  }

  Result<> handle(const Call& call, const Find& find) {
    if (find.key.starts_with(kSharedPrefix)) {
      tasks_.add("check", [this, key = find.key] { shared_.remove_if_large_and_damaged(key); });
    }
    return reply_from_queue(
        "find " + find.key, call, [this, key = find.key]() -> Result<Find::Reply> {
          const Result<bool> found =
              key.starts_with(kSharedPrefix) ? shared_.find(key) : has_blob(key);
          if (!found) return found.failure();
          return Find::Reply{*found};
        });
  }

  Result<> handle(const Call& call, Get get) {
    return reply_from_queue(call.own_queue(), call,
                            [this, get = std::move(get)]() -> Result<Piece> {
                              auto bytes = store_.read(get.key, get.offset, kChunkBytes);
                              if (!bytes) return bytes.failure();
                              return Piece{get.offset, Bytes{*std::move(bytes)}};
                            });
  }

  Result<> handle(const Call& call, WriteLog write) {
    if (removals_.hold_if_deleted(write)) {
      listener_.send(call.peer, encode_reply(call.id, WriteLog::Reply{}));
      return {};
    }
    const std::string queue = "log " + write.key;
    return reply_from_queue(
        queue, call, [this, write = std::move(write)]() -> Result<WriteLog::Reply> {
          const Result<> written = store_.write_log(write.key, write.offset, write.data.data);
          if (!written) return written.failure();
          return WriteLog::Reply{};
        });
  }

  Result<> handle(const Call& call, const ReadLog& read) {
    return reply_from_queue("log " + read.key, call,
                            [this, read] { return store_.read_log(read.key, read.offset); });
  }

  Result<> handle(const Call& call, GetMany get) {
    return reply_from_queue(call.own_queue(), call,
                            [this, keys = std::move(get.keys)] { return store_.get_many(keys); });
  }

  Result<> handle(const Call& call, ReadLogs read) {
    return reply_from_queue(call.own_queue(), call,
                            [this, keys = std::move(read.keys)] { return store_.read_logs(keys); });
  }

  Result<> handle(const Call& call, PutMany put) {
    // One queue keeps a repeat of the request from writing to a log at the same time.
    return reply_from_queue(
        "put many", call, [this, items = std::move(put.items)]() -> Result<PutMany::Reply> {
          for (const PutMany::Item& item : items) {
            const Result<> sound = check_digest(item.key, io::sha256(item.data.data), item.sha256);
            if (!sound) return sound.failure();
          }
          return store_.put_many(items);
        });
  }

  Result<bool> has_blob(const std::string& key) {
    const auto start = store_.read(key, 0, 1);
    if (!start && start.failure().code != FailureCode::not_found) return start.failure();
    return static_cast<bool>(start);
  }

  /// Runs `work` in the named queue, and sends the caller what it returns.
  Result<> reply_from_queue(const std::string& queue, const Call& call, auto work) {
    ++pending_requests_;
    tasks_.add(queue, [this, call, work = std::move(work)] {
      const auto reply = work();
      if (!reply && reply.failure().code != FailureCode::invalid) log_if_failed(reply.failure());
      std::string frame = encode_reply(call.id, reply);
      const std::scoped_lock lock{mutex_};
      replies_.emplace_back(call.peer, std::move(frame));
      wakeup_.signal();
    });
    return {};
  }

  /// Finds or opens the upload that a chunk belongs to. A finished upload is kept for a while, so
  /// that a client who missed the last reply does not have to send the whole blob again.
  Result<std::shared_ptr<Upload>> upload_for(const Put& put) {
    if (!uploads_.contains(put.upload)) {
      // There is nothing to remember about a blob of one chunk, or about a late chunk of an upload
      // that was dropped.
      if (put.sha256 || put.offset != 0) return std::make_shared<Upload>();
      if (uploads_.size() >= kMaxUploads) drop_uploads(std::mem_fn(&OpenUpload::has_last_chunk));
      if (uploads_.size() >= kMaxUploads) {
        return Failure{FailureCode::unreachable, "the broker has too many uploads"};
      }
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

  PackingStore store_;
  SharedBlobs shared_{store_.underlying()};
  Removals removals_{store_};
  BlobRights rights_;
  io::Listener listener_;
  std::vector<std::string> addresses_;
  Seconds upload_timeout_;

  // Only the socket's thread uses these.
  std::map<std::string, OpenUpload> uploads_;
  std::size_t pending_requests_ = 0;

  std::mutex mutex_;                                          ///< Guards `replies_`.
  std::vector<std::pair<std::string, std::string>> replies_;  ///< Peers and frames.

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
void BlobService::remove(std::string key) { server_->removals().remove(std::move(key)); }
void BlobService::remove_files(const std::string& prefix) {
  server_->removals().remove_files(prefix);
}
void BlobService::remove_experiment(const std::string& prefix) {
  server_->removals().remove_experiment(prefix);
}
void BlobService::set_experiments(std::optional<BlobOwners> owners) {
  if (owners) server_->removals().restore_logs_of(*owners);
  server_->rights().set_owners(std::move(owners));
}
void BlobService::sweep_shared(std::set<std::string> referenced) {
  server_->sweep_shared(std::move(referenced));
}

}  // namespace tunemq::broker
