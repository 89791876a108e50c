#include "broker/blobs/blob_service.hpp"

#include <algorithm>
#include <atomic>

#include "broker/blobs/lanes.hpp"
#include "broker/blobs/logs.hpp"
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
/// Past this many unanswered requests, of a chunk each at most, the rest wait in the socket.
constexpr std::size_t kMostUnanswered = 64;
/// Each holds a descriptor, or on S3 one part in memory.
constexpr std::size_t kMostUploads = 256;
constexpr std::int64_t kHighestOffset = std::int64_t{1} << 60U;
constexpr Seconds kSharedGrace = 1h;
constexpr Seconds kDraftLifetime = 6h;

/// Finding a shared blob and sweeping take turns, so that none is swept just after it was found.
const std::string kSharedLane = "shared";
const std::string kRemovalLane = "removals";

Failure try_later(std::string reason) { return {FailureCode::unreachable, std::move(reason)}; }

void warn_of(const Result<>& result) {
  if (!result) io::log_warning(result.failure().message);
}

template <class Request>
Result<> check_bounds(const Request& request) {
  if constexpr (requires { request.offset; }) {
    if (request.offset < 0 || request.offset > kHighestOffset) {
      return invalid("the offset " + std::to_string(request.offset) + " is out of range");
    }
  }
  if constexpr (requires { request.data; }) {
    if (std::ssize(request.data.data) > kChunkBytes) {
      return invalid("a chunk holds at most " + std::to_string(kChunkBytes) + " bytes");
    }
  }
  return check_key(request.key);
}

}  // namespace

/// One thread owns the socket and never touches the store; the lanes do that.
class BlobService::Server {
 public:
  Server(std::unique_ptr<BlobStore> store, io::Listener listener,
         std::vector<std::string> addresses, Seconds upload_patience)
      : store_(std::move(store)),
        listener_(std::move(listener)),
        addresses_(std::move(addresses)),
        upload_patience_(upload_patience),
        thread_([this] { serve(); }) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    stopping_ = true;
    wakeup_.signal();
  }

  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

  void remove(std::string key) {
    lanes_.add(kRemovalLane, [this, key = std::move(key)] {
      const Result<> removed = store_->remove(key);
      warn_of(removed ? remove_log(*store_, key) : removed);
    });
  }

  void remove_prefix(std::string prefix) {
    const std::scoped_lock lock{mutex_};
    const auto entry = removing_.insert(std::move(prefix));
    lanes_.add(kRemovalLane, [this, entry] {
      warn_of(store_->remove_prefix(*entry));
      const std::scoped_lock done{mutex_};
      removing_.erase(entry);
    });
  }

  void sweep_shared(std::set<std::string> referenced) {
    lanes_.add(kSharedLane, [this, referenced = std::move(referenced)] {
      const auto entries = store_->list(std::string(kSharedPrefix));
      if (!entries) return warn_of(entries.failure());
      for (const BlobStore::Entry& entry : *entries) {
        if (!referenced.contains(entry.key) && entry.modified < io::unix_time() - kSharedGrace) {
          warn_of(store_->remove(entry.key));
        }
      }
      warn_of(store_->remove_drafts(io::unix_time() - kDraftLifetime));
    });
  }

 private:
  struct Caller {
    std::string peer;
    std::int64_t id = 0;
  };
  struct OpenUpload {
    std::shared_ptr<Upload> upload = std::make_shared<Upload>();
    Seconds last_heard{};
    bool all_sent = false;
  };

  void serve() {
    while (!stopping_) {
      const bool has_room = unanswered_ < kMostUnanswered;
      std::array items{io::Pollable{.fd = wakeup_.fd()}, listener_.pollable()};
      io::poll(std::span(items).first(has_room ? 2 : 1), uploads_.empty() ? 24h : upload_patience_);
      wakeup_.clear();
      send_answers();
      while (unanswered_ < kMostUnanswered) {
        auto message = listener_.receive();
        if (!message) break;
        dispatch(*std::move(message));
      }
      drop_uploads([this](const OpenUpload& open) {
        return io::monotonic_time() - open.last_heard > upload_patience_;
      });
    }
  }

  void send_answers() {
    std::unique_lock lock{mutex_};
    const auto answers = std::exchange(answers_, {});
    lock.unlock();
    for (const auto& [peer, frame] : answers) listener_.send(peer, frame);
    unanswered_ -= answers.size();
  }

  void dispatch(io::Listener::Message message) {
    const auto envelope = open_envelope(std::move(message.frame));
    const Caller caller{std::move(message.peer), envelope ? envelope->id : 0};
    const Result<> accepted =
        envelope ? accept_one_of<Put, Find, Get, WriteLog, ReadLog>(caller, *envelope)
                 : envelope.failure();
    if (!accepted) listener_.send(caller.peer, seal_reply(caller.id, accepted.failure()));
  }

  template <class Request, class... Others>
  Result<> accept_one_of(const Caller& caller, const Envelope& envelope) {
    if (envelope.type == Request::kType) {
      auto request = decode<Request>(envelope.message.root());
      if (!request) return request.failure();
      if (auto checked = check_bounds(*request); !checked) return checked;
      if (is_being_removed(request->key)) return try_later(request->key + " is being removed");
      return accept(caller, *std::move(request));
    }
    if constexpr (sizeof...(Others) > 0) {
      return accept_one_of<Others...>(caller, envelope);
    } else {
      return invalid("this is the broker's blob socket, which takes no '" + envelope.type +
                     "'; connect to the address of --listen");
    }
  }

  Result<> accept(const Caller& caller, Put put) {
    const std::string lane = "upload " + put.upload;
    auto upload = upload_for(put);
    if (!upload) return upload.failure();
    answer(lane, caller, [this, upload = *std::move(upload), put = std::move(put)] {
      return upload->add(*store_, put);
    });
    return {};
  }

  Result<> accept(const Caller& caller, Find find) {
    answer(kSharedLane, caller, [this, key = std::move(find.key)]() -> Result<Find::Reply> {
      const Result<> touched = store_->touch(key);
      if (!touched && touched.failure().code != FailureCode::not_found) return touched.failure();
      return Find::Reply{.found = static_cast<bool>(touched)};
    });
    return {};
  }

  Result<> accept(const Caller& caller, Get get) {
    const std::string lane = "get " + caller.peer + std::to_string(caller.id);
    answer(lane, caller, [this, get = std::move(get)]() -> Result<Piece> {
      auto bytes = store_->read(get.key, get.offset, kChunkBytes);
      if (!bytes) return bytes.failure();
      return Piece{get.offset, Bytes{*std::move(bytes)}};
    });
    return {};
  }

  Result<> accept(const Caller& caller, WriteLog write) {
    const std::string lane = "log " + write.key;
    answer(lane, caller, [this, write = std::move(write)]() -> Result<WriteLog::Reply> {
      const Result<> written = write_log(*store_, write.key, write.offset, write.data.data);
      if (!written) return written.failure();
      return WriteLog::Reply{};
    });
    return {};
  }

  Result<> accept(const Caller& caller, const ReadLog& read) {
    answer("log " + read.key, caller,
           [this, read] { return read_log(*store_, read.key, read.offset); });
    return {};
  }

  void answer(const std::string& lane, const Caller& caller, auto work) {
    ++unanswered_;
    lanes_.add(lane, [this, caller, work = std::move(work)] {
      const auto reply = work();
      if (!reply && reply.failure().code != FailureCode::invalid) warn_of(reply.failure());
      deliver(caller, seal_reply(caller.id, reply));
    });
  }

  void deliver(const Caller& caller, std::string frame) {
    const std::scoped_lock lock{mutex_};
    answers_.emplace_back(caller.peer, std::move(frame));
    wakeup_.signal();
  }

  /// A finished upload is remembered for a while, so that a lost last reply costs no second one.
  Result<std::shared_ptr<Upload>> upload_for(const Put& put) {
    if (put.upload.empty()) return invalid("a chunk needs the id of its upload");
    if (!uploads_.contains(put.upload)) {
      // A blob in one chunk needs no memory, and neither does a stray from a forgotten upload.
      if (put.sha256 || put.offset != 0) return std::make_shared<Upload>();
      if (uploads_.size() >= kMostUploads) drop_uploads(std::mem_fn(&OpenUpload::all_sent));
      if (uploads_.size() >= kMostUploads) return try_later("the broker has too many uploads");
    }
    OpenUpload& open = uploads_[put.upload];
    open.last_heard = io::monotonic_time();
    open.all_sent = put.sha256.has_value();
    return open.upload;
  }

  void drop_uploads(const std::function<bool(const OpenUpload&)>& condition) {
    for (auto entry = uploads_.begin(); entry != uploads_.end();) {
      if (!condition(entry->second)) {
        ++entry;
        continue;
      }
      // Freeing its draft is a call to the store, so a lane lets go of it last.
      lanes_.add("upload " + entry->first, [upload = std::move(entry->second.upload)] {});
      entry = uploads_.erase(entry);
    }
  }

  bool is_being_removed(const std::string& key) {
    const std::scoped_lock lock{mutex_};
    return std::ranges::any_of(removing_,
                               [&](const std::string& prefix) { return key.starts_with(prefix); });
  }

  std::unique_ptr<BlobStore> store_;
  io::Listener listener_;
  std::vector<std::string> addresses_;
  Seconds upload_patience_;

  // Of the socket's thread alone.
  std::map<std::string, OpenUpload> uploads_;
  std::size_t unanswered_ = 0;

  std::mutex mutex_;
  std::vector<std::pair<std::string, std::string>> answers_;  ///< Peers and frames.
  /// An import may reuse the keys of an experiment that was just deleted, and must wait for that.
  std::multiset<std::string> removing_;

  io::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  Lanes lanes_{kStoreThreads};
  std::jthread thread_;
};

Result<BlobService> BlobService::start(const Options& options) {
  auto store = open_blob_store(options.store);
  if (!store) return store.failure();
  warn_of((*store)->remove_drafts(io::unix_time() - kDraftLifetime));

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
                                              std::move(addresses), options.upload_patience)};
}

BlobService::BlobService(std::unique_ptr<Server> server) : server_(std::move(server)) {}
BlobService::BlobService(BlobService&& other) noexcept = default;
BlobService& BlobService::operator=(BlobService&& other) noexcept = default;
BlobService::~BlobService() = default;

const std::vector<std::string>& BlobService::addresses() const { return server_->addresses(); }
void BlobService::remove(std::string key) { server_->remove(std::move(key)); }
void BlobService::remove_prefix(std::string prefix) { server_->remove_prefix(std::move(prefix)); }
void BlobService::sweep_shared(std::set<std::string> referenced) {
  server_->sweep_shared(std::move(referenced));
}

}  // namespace tunemq::broker
