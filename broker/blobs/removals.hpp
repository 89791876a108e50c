/// Removes blobs in the background, and keeps other requests from crossing a removal.
///
/// A trial may still print after its experiment was deleted, and nothing would ever remove that
/// log. But an import of the same experiment writes the same keys, and before it creates the
/// experiment. So such late logs are held in memory, and stored only if the experiment comes back.
#pragma once

#include <atomic>
#include <condition_variable>
#include <set>

#include "broker/blobs/blob_rights.hpp"
#include "broker/blobs/packs/packing_store.hpp"
#include "broker/blobs/task_queues.hpp"

namespace tunemq::broker {

/// Any thread may call it, and no call waits for the store. A `prefix` is that of an experiment.
class Removals {
 public:
  /// While one exists, the files of its experiment are not removed.
  using Permit = std::shared_ptr<void>;

  /// Goes on with what an earlier broker left in the trash.
  explicit Removals(PackingStore& store);
  Removals(const Removals&) = delete;
  Removals& operator=(const Removals&) = delete;
  /// Finishes the removals, but gives the trash only a moment.
  ~Removals();

  void remove(std::string key);
  void remove_files(const std::string& prefix);
  /// Removes its files, and holds back its logs from now on.
  void remove_experiment(const std::string& prefix);
  /// Stores the logs that were held for those of `experiments` that had been deleted.
  void restore_logs_of(const BlobOwners& experiments);

  /// Fails as `unreachable` while the experiment's files are being removed or restored.
  Result<Permit> start_request(const std::string& prefix);
  /// Takes the piece if its experiment was deleted. Otherwise the caller stores it.
  [[nodiscard]] bool hold_if_deleted(const blob_request::WriteLog& piece);
  [[nodiscard]] bool was_deleted(std::string_view prefix);

 private:
  struct Deleted {
    Seconds last_use{};
    std::vector<blob_request::PutMany::Item> held;
    std::size_t held_bytes = 0;
  };
  using DeletedByPrefix = std::map<std::string, Deleted, std::less<>>;

  // These need `mutex_` to be held.
  void run_alone(const std::string& prefix, std::function<Result<>()> work);
  void store_held_logs(DeletedByPrefix::iterator experiment);

  void empty_trash();

  PackingStore* store_;
  std::atomic<Seconds> trash_deadline_ = Seconds::max();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multiset<std::string> in_use_;  ///< A prefix for each permit.
  std::multiset<std::string> closed_;  ///< A prefix for each unfinished call of `run_alone`.
  DeletedByPrefix deleted_;

  TaskQueues tasks_{2};
};

}  // namespace tunemq::broker
