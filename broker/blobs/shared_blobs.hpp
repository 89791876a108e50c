/// Looks after the blobs under `shared/`, whose keys are the hashes of their content.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "broker/blobs/blob_store.hpp"

namespace tunemq::broker {

/// Calls block, and may come from several threads at once.
class SharedBlobs {
 public:
  explicit SharedBlobs(BlobStore& store) : store_(&store) {}

  /// Whether a client may skip its upload. If so, the blob is kept for at least an hour. A damaged
  /// one counts as absent, so that the upload replaces it. A large one is not checked here, since
  /// the client would not wait that long.
  Result<bool> find(const std::string& key);
  /// Checks a blob that is too large for `find`, and removes it if it is damaged.
  void remove_if_large_and_damaged(const std::string& key);
  /// Removes those that are not `referenced`, unless they were stored or found in the last hour.
  void sweep(const std::set<std::string>& referenced);
  /// Cuts short the checks under way, and all later ones.
  void stop_checking() { stopped_ = true; }

 private:
  Result<bool> is_large(const std::string& key) const;
  Result<bool> is_damaged(const std::string& key) const;

  BlobStore* store_;
  std::atomic<bool> stopped_ = false;
  /// Without it, a sweep could remove a blob just after a client was told that it need not send it.
  std::mutex sweep_mutex_;
  std::mutex checks_mutex_;
  std::map<std::string, Seconds> last_checks_;  ///< When each recent check of a large blob ended.
};

}  // namespace tunemq::broker
