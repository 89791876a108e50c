#include "broker/server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "broker/blobs/blob_service.hpp"
#include "broker/health_watch.hpp"
#include "broker/leader.hpp"
#include "broker/redis/private_redis.hpp"
#include "broker/timed_journal.hpp"
#include "broker/users_watch.hpp"
#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"
#include "io/net/address.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/version.hpp"

namespace tunemq::broker {
namespace {

/// What one turn reads at most, so that a flood cannot put off the commit.
constexpr std::size_t kBatchMessages = 512;
constexpr std::size_t kBatchBytes = std::size_t{32} << 20U;
constexpr Seconds kLeaseRetry{0.25};
constexpr Seconds kMaintenanceInterval{1};
/// For the broker that had the folder to finish dying.
constexpr Seconds kFolderWait{2};
/// Clients know a standby by the first two words.
const std::string kStandingBy = "standing by: another broker leads";

Now current_time() { return {io::monotonic_time(), io::unix_time()}; }

/// It is 0 for an agent's status, and for what cannot be read.
std::int64_t request_id_of(const Message& message) {
  const auto envelope = open_envelope(message.frame);
  return envelope ? envelope->id : 0;
}

class Server {
 public:
  Server(const ServerOptions& options, io::StateFolder folder)
      : options_(options), folder_(std::move(folder)) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    if (leader_ && !private_redis_) journal_->release(leader_->lease());
  }

  Result<> start() {
    for (const auto step : {&Server::claim_folder, &Server::open_store, &Server::open_sockets}) {
      if (auto done = (this->*step)(); !done) return done;
    }
    Result<> led = try_to_lead();
    while (!led && led.failure().message.find("LOADING") != std::string::npos) {
      io::poll({}, kLeaseRetry);
      led = try_to_lead();
    }
    if (!led) return led;
    if (options_.redis) {
      for (const std::string& risk : check_settings(*options_.redis)) io::log_warning(risk);
    }
    health_.emplace(redis_address(), storing_folders());
    return options_.on_demand ? announce_readiness() : Result<>();
  }

  Result<> run(const io::Signals& signals) {
    while (!signals.take() && !(users_ && users_->has_no_users())) {
      std::array waits{listener_->pollable(), io::Pollable{.fd = signals.fd()},
                       io::Pollable{.fd = samples_ready_.fd()},
                       io::Pollable{.fd = leader_ ? journal_->commit_fd() : -1},
                       io::Pollable{.fd = users_ ? users_->fd() : -1}};
      const Seconds due = leader_ ? leader_->next_turn() : next_attempt_;
      io::poll(waits, std::max(Seconds{}, due - io::monotonic_time()));
      samples_ready_.clear();
      check_stores();

      if (!leader_ && io::monotonic_time() >= next_attempt_) {
        Result<> led = try_to_lead();
        if (!led && led.failure().code == FailureCode::conflict) return led;
        if (!led) note_outage(led.failure());
      }
      if (leader_) {
        take_turn();
      } else {
        refuse(read_batch());
      }
    }
    return {};
  }

 private:
  /// A standby may share the folder of the leader, for its blobs. A private Redis needs it alone.
  Result<> claim_folder() {
    auto lock = io::lock_file(folder_.broker_lock(), io::Lock::exclusive,
                              options_.redis ? Seconds{} : kFolderWait);
    if (!lock) return lock.failure();
    folder_lock_ = *std::move(lock);
    if (!folder_lock_ && !options_.redis) {
      return Failure{FailureCode::conflict,
                     fmt::format("another broker is running in {}; give this one its own --dir",
                                 folder_.path())};
    }
    // Only one process can hold the folder. A broker that restarts there therefore takes the same
    // name, and gets its earlier lease back without waiting for it to expire.
    holder_ = !options_.redis ? "private"
              : folder_lock_  ? io::host_name() + ":" + folder_.path()
                              : io::random_id();
    if (!options_.on_demand) return {};
    auto users = UsersWatch::start(folder_);
    if (!users) return users.failure();
    users_.emplace(*std::move(users));
    return {};
  }

  Result<> open_store() {
    if (!options_.redis) private_redis_.emplace(folder_);
    journal_.emplace(
        redis_address(),
        private_redis_ ? RedisJournal::Sharing::exclusive : RedisJournal::Sharing::shared,
        info_.latencies.commit);
    return {};
  }

  [[nodiscard]] RedisAddress redis_address() const {
    return options_.redis ? *options_.redis : private_redis_->address();
  }

  [[nodiscard]] std::vector<std::string> storing_folders() const {
    std::vector<std::string> folders;
    if (private_redis_) folders.push_back(folder_.redis());
    const std::string blobs = options_.blobs.value_or(folder_.blobs());
    if (!blobs.starts_with("s3://")) folders.push_back(blobs);
    return folders;
  }

  void check_stores() {
    info_.hello.health = health_->latest();
    journal_->set_full(info_.hello.health.full);
    if (private_redis_ && io::monotonic_time() >= next_maintenance_) {
      next_maintenance_ = io::monotonic_time() + kMaintenanceInterval;
      private_redis_->maintain();
    }
  }

  Result<> open_sockets() {
    std::vector<std::string> addresses;
    BlobService::Options blobs{.store = options_.blobs.value_or(folder_.blobs()),
                               .access = options_.access};
    if (options_.listen) {
      io::Address beside = *options_.listen;
      addresses.push_back(beside.text());
      beside.port = options_.blob_port;
      if (beside.is_unix()) beside.path += ".blobs";
      blobs.addresses.push_back(beside.text());
    }
    if (folder_lock_) {
      addresses.push_back("ipc://" + folder_.socket("broker.sock"));
      blobs.addresses.push_back("ipc://" + folder_.socket("blobs.sock"));
    }

    auto listener = io::Listener::open(options_.access);
    if (!listener) return listener.failure();
    listener_.emplace(*std::move(listener));
    for (const std::string& address : addresses) {
      const auto bound = listener_->bind(address);
      if (!bound) return bound.failure();
      io::log_info("listening on " + *bound);
    }
    auto service = BlobService::start(blobs);
    if (!service) return service.failure();
    blobs_.emplace(*std::move(service));
    const std::vector<std::string>& bound = blobs_->addresses();
    const bool all_unix = !options_.listen || options_.listen->is_unix();
    info_.hello = {.version = std::string(version()),
                   .blobs = bound.front(),
                   .local_blobs = all_unix ? bound.front() : bound.back()};

    if (!options_.publish) return {};
    auto publisher = io::Publisher::open(*options_.publish, options_.access);
    if (!publisher) return publisher.failure();
    publisher_.emplace(*std::move(publisher));
    return {};
  }

  static Result<> announce_readiness() {
    Result<> said = io::write_all(STDOUT_FILENO, "ready\n");
    const io::Fd null{::open("/dev/null", O_WRONLY | O_CLOEXEC)};
    ::dup2(null.get(), STDOUT_FILENO);
    return said;
  }

  Result<> try_to_lead() {
    next_attempt_ = io::monotonic_time() + kLeaseRetry;
    if (private_redis_) {
      if (auto running = private_redis_->ensure_running(); !running) return running;
    }
    const auto acquired = journal_->acquire({holder_, io::random_id(), seen_});
    if (!acquired) return acquired.failure();
    outage_.reset();
    if (!*acquired) {
      if (!std::exchange(standing_by_, true)) io::log_info(kStandingBy);
      return {};
    }
    const Lease& lease = **acquired;
    if (seen_ && seen_->store != lease.store) {
      io::log_error("the store was wiped or rolled back; going on from what it holds now");
    }
    seen_ = lease;
    auto leader = Leader::take_over(
        *journal_, lease, info_,
        {options_.settings, io::random_seed(),
         make_threaded_pool(samples_ready_, std::bind_front(&BlobService::read, &*blobs_))},
        current_time());
    if (!leader) return leader.failure();
    leader_ = *std::move(leader);
    share_experiments();
    standing_by_ = false;
    io::log_info(fmt::format("leading, in epoch {}", lease.epoch));
    return {};
  }

  /// Tells the blob service which experiments exist, and whose they are.
  void share_experiments() {
    BlobOwners owners;
    for (const auto& [id, summary] : leader_->state().catalog) {
      owners[blobs_of(id)] = summary.status.owner.value_or("");
    }
    experiments_ = owners.size();
    blobs_->set_experiments(std::move(owners));
  }

  void note_outage(const Failure& failure) {
    if (!outage_ || outage_->message != failure.message) io::log_error(failure.message);
    outage_ = Failure{FailureCode::unreachable, failure.message};
  }

  std::vector<Message> read_batch() {
    std::vector<Message> batch;
    for (std::size_t bytes = 0; batch.size() < kBatchMessages && bytes < kBatchBytes;) {
      std::optional<Message> message = listener_->receive();
      if (!message) break;
      bytes += batch.emplace_back(*std::move(message)).frame.size();
    }
    // The last room is for requests such as `delete`. Agents keep their records until it is freed.
    if (private_redis_ && private_redis_->is_out_of_room()) {
      std::erase_if(batch, [](const Message& message) { return request_id_of(message) == 0; });
    }
    return batch;
  }

  /// Tells clients why this broker does not lead, upon which they try their next address.
  void refuse(const std::vector<Message>& batch) {
    const Failure reason = outage_.value_or(Failure{FailureCode::unreachable, kStandingBy});
    for (const Message& message : batch) {
      const std::int64_t id = request_id_of(message);
      if (id != 0) listener_->send(message.peer, encode_reply(id, reason));
    }
  }

  void take_turn() {
    Result<> going = act_if_committed();
    if (going) going = leader_->turn(current_time(), read_batch());
    if (going) going = act_if_committed();
    seen_ = leader_->lease();
    if (going) return;
    leader_.reset();
    blobs_->set_experiments(std::nullopt);
    next_attempt_ = io::monotonic_time();
    note_outage(going.failure());
  }

  Result<> act_if_committed() {
    auto taken = leader_->take_effects();
    if (!taken) return taken.failure();
    std::optional<Effects>& effects = *taken;
    if (!effects) return {};
    Outbox& committed = effects->committed;
    // This comes first, since whoever gets one of the messages may turn to the blob socket at once.
    update_blobs(committed);
    for (const Message& message : effects->messages) listener_->send(message.peer, message.frame);
    if (effects->dispatched) {
      observe(info_.latencies.dispatch, io::monotonic_time() - effects->decided);
    }

    for (const std::string& line : committed.log_lines) io::log_info(line);
    for (const FeedRecord& record : committed.feed) {
      if (publisher_) publisher_->publish(record.experiment, record.json);
    }
    if (private_redis_ && !committed.deleted.empty()) private_redis_->note_deletion();
    if (effects->shared_in_use) blobs_->sweep_shared(*std::move(effects->shared_in_use));
    return {};
  }

  void update_blobs(Outbox& committed) {
    for (std::string& key : committed.released_blobs) blobs_->remove(std::move(key));
    for (const ExperimentId& id : committed.deleted) blobs_->remove_experiment(blobs_of(id));
    for (const ExperimentId& id : committed.pruned) blobs_->remove_files(blobs_of(id));
    if (!committed.deleted.empty() || experiments_ != leader_->state().catalog.size()) {
      share_experiments();
    }
  }

  const ServerOptions& options_;
  io::StateFolder folder_;
  io::Fd folder_lock_;
  std::optional<UsersWatch> users_;
  std::string holder_;
  ServerInfo info_;
  std::optional<PrivateRedis> private_redis_;
  std::optional<TimedJournal> journal_;
  std::optional<HealthWatch> health_;
  std::optional<io::Listener> listener_;
  std::optional<io::Publisher> publisher_;
  std::optional<BlobService> blobs_;
  io::Wakeup samples_ready_;
  std::unique_ptr<Leader> leader_;

  std::optional<Lease> seen_;
  std::optional<Failure> outage_;
  std::size_t experiments_ = 0;  ///< How many the blob service knows of.
  bool standing_by_ = false;
  Seconds next_attempt_{};
  Seconds next_maintenance_{};
};

}  // namespace

Result<> serve(const ServerOptions& options) {
  const auto signals = io::Signals::watch();
  if (!signals) return signals.failure();
  auto folder = io::StateFolder::open(options.folder);
  if (!folder) return folder.failure();
  Server server{options, *std::move(folder)};
  if (auto started = server.start(); !started) return started;
  return server.run(*signals);
}

}  // namespace tunemq::broker
