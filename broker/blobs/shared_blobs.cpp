#include "broker/blobs/shared_blobs.hpp"

#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {
namespace {

constexpr Seconds kUnusedSharedLifetime = std::chrono::hours{1};
constexpr std::int64_t kLargeSharedBytes = std::int64_t{32} << 20U;
/// A script that submits many experiments with one large snapshot has it checked only this often.
constexpr Seconds kLargeCheckInterval = std::chrono::minutes{1};

}  // namespace

Result<bool> SharedBlobs::find(const std::string& key) {
  std::unique_lock lock{sweep_mutex_};
  const Result<> touched = store_->touch(key);
  lock.unlock();
  if (!touched && touched.failure().code == FailureCode::not_found) return false;
  if (!touched) return touched.failure();

  Result<bool> large = is_large(key);
  if (!large || *large) return large;
  const Result<bool> damaged = is_damaged(key);
  return damaged ? !*damaged : damaged;
}

void SharedBlobs::remove_if_large_and_damaged(const std::string& key) {
  std::unique_lock lock{checks_mutex_};
  std::erase_if(last_checks_, [](const auto& check) {
    return io::monotonic_time() - check.second > kLargeCheckInterval;
  });
  if (last_checks_.contains(key)) return;
  lock.unlock();

  if (const Result<bool> large = is_large(key); !large || !*large) return;
  const Result<bool> damaged = is_damaged(key);
  if (!damaged) return log_if_failed(damaged.failure());
  if (*damaged) return log_if_failed(store_->remove(key));
  lock.lock();
  last_checks_[key] = io::monotonic_time();
}

void SharedBlobs::sweep(const std::set<std::string>& referenced) {
  const std::scoped_lock lock{sweep_mutex_};
  const auto entries = store_->list(std::string(blob_request::kSharedPrefix));
  if (!entries) return log_if_failed(entries.failure());
  for (const BlobStore::Entry& entry : *entries) {
    if (!referenced.contains(entry.key) &&
        entry.modified < io::unix_time() - kUnusedSharedLifetime) {
      log_if_failed(store_->remove(entry.key));
    }
  }
}

Result<bool> SharedBlobs::is_large(const std::string& key) const {
  const auto beyond = store_->read(key, kLargeSharedBytes, 1);
  if (!beyond) return beyond.failure();
  return !beyond->empty();
}

Result<bool> SharedBlobs::is_damaged(const std::string& key) const {
  constexpr std::int64_t kStep = 4 * blob_request::kChunkBytes;
  io::Sha256 hash;
  for (std::int64_t offset = 0; !stopped_; offset += kStep) {
    const auto bytes = store_->read(key, offset, kStep);
    if (!bytes) return bytes.failure();
    hash.add(*bytes);
    if (std::ssize(*bytes) == kStep) continue;
    if (key == std::string(blob_request::kSharedPrefix) + hash.digest()) break;
    io::log_warning("the blob " + key + " is damaged; submitting its experiment again replaces it");
    return true;
  }
  return false;
}

}  // namespace tunemq::broker
