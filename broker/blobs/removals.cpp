#include "broker/blobs/removals.hpp"

#include "io/clock.hpp"

namespace tunemq::broker {
namespace {

/// For how long after its deletion, or its last log, an experiment's logs count as late.
constexpr Seconds kDeletionMemory = std::chrono::hours{24};
/// Past this many bytes, what arrives is taken for an import.
constexpr std::size_t kMaxHeldBytes = std::size_t{16} << 20U;
constexpr Seconds kTrashTimeAtExit{1};

const std::string kRemovalQueue = "removals";
const std::string kTrashQueue = "trash";

}  // namespace

Removals::Removals(PackingStore& store) : store_(&store) {
  tasks_.add(kTrashQueue, [this] { empty_trash(); });
}

Removals::~Removals() { trash_deadline_ = io::monotonic_time() + kTrashTimeAtExit; }

void Removals::remove(std::string key) {
  tasks_.add(kRemovalQueue, [this, key = std::move(key)] { log_if_failed(store_->remove(key)); });
}

void Removals::remove_files(const std::string& prefix) {
  const std::scoped_lock lock{mutex_};
  run_alone(prefix, [this, prefix] { return store_->underlying().remove_prefix(prefix); });
  tasks_.add(kTrashQueue, [this, prefix] {
    std::unique_lock waiting{mutex_};
    changed_.wait(waiting, [&] { return !closed_.contains(prefix); });
    waiting.unlock();
    empty_trash();
  });
}

void Removals::remove_experiment(const std::string& prefix) {
  {
    const std::scoped_lock lock{mutex_};
    const Seconds now = io::monotonic_time();
    std::erase_if(deleted_,
                  [&](const auto& entry) { return now - entry.second.last_use > kDeletionMemory; });
    deleted_[prefix] = {.last_use = now};
  }
  remove_files(prefix);
}

void Removals::restore_logs_of(const BlobOwners& experiments) {
  const std::scoped_lock lock{mutex_};
  for (auto next = deleted_.begin(); next != deleted_.end();) {
    const auto experiment = next++;
    if (experiments.contains(experiment->first)) store_held_logs(experiment);
  }
}

Result<Removals::Permit> Removals::start_request(const std::string& prefix) {
  const std::scoped_lock lock{mutex_};
  if (closed_.contains(prefix)) {
    return Failure{FailureCode::unreachable, prefix + " is being removed or restored"};
  }
  return Permit{nullptr, [this, entry = in_use_.insert(prefix)](void* /*nothing*/) {
                  const std::scoped_lock ending{mutex_};
                  in_use_.erase(entry);
                  changed_.notify_all();
                }};
}

bool Removals::hold_if_deleted(const blob_request::WriteLog& piece) {
  const std::scoped_lock lock{mutex_};
  const auto experiment = deleted_.find(experiment_prefix(piece.key));
  if (experiment == deleted_.end()) return false;
  Deleted& deleted = experiment->second;
  deleted.last_use = io::monotonic_time();
  deleted.held.push_back({piece.key, piece.offset, piece.data});
  deleted.held_bytes += sizeof deleted.held.back() + piece.key.size() + piece.data.data.size();
  if (deleted.held_bytes > kMaxHeldBytes) store_held_logs(experiment);
  return true;
}

bool Removals::was_deleted(std::string_view prefix) {
  const std::scoped_lock lock{mutex_};
  return deleted_.contains(prefix);
}

// Refuses new requests for the experiment, waits for those under way, and then does the work.
void Removals::run_alone(const std::string& prefix, std::function<Result<>()> work) {
  tasks_.add(kRemovalQueue, [this, entry = closed_.insert(prefix), work = std::move(work)] {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !in_use_.contains(*entry); });
    lock.unlock();
    log_if_failed(work());
    lock.lock();
    closed_.erase(entry);
    changed_.notify_all();
  });
}

void Removals::store_held_logs(DeletedByPrefix::iterator experiment) {
  auto node = deleted_.extract(experiment);
  if (node.mapped().held.empty()) return;
  run_alone(node.key(), [this, held = std::move(node.mapped().held)]() -> Result<> {
    for (std::span rest{held}; !rest.empty();) {
      const auto reply = store_->put_many(rest);
      if (!reply) return reply.failure();
      rest = rest.subspan(static_cast<std::size_t>(reply->stored));
    }
    return {};
  });
}

void Removals::empty_trash() {
  store_->underlying().empty_trash(
      [this] { return io::monotonic_time() > trash_deadline_.load(); });
}

}  // namespace tunemq::broker
