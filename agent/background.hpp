/// Threads for work that would block the agent's loop: reading and writing files, and blob
/// transfers.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/blobs/blob_client.hpp"
#include "io/files/fd.hpp"

namespace tunemq::agent {

/// The result of background work, which the loop polls. Dropping it cancels the work.
template <class T = void>
class Task {
 public:
  Task() = default;
  Task(Task&& other) noexcept = default;
  Task& operator=(Task&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Task() {
    if (state_) state_->cancelled = true;
  }

  /// Whether it was started and its result has not been taken.
  [[nodiscard]] bool pending() const { return state_ != nullptr; }
  /// The result, if the work is done. It is returned only once.
  [[nodiscard]] std::optional<Result<T>> take() {
    if (!state_ || !state_->done) return std::nullopt;
    return std::move(std::exchange(state_, nullptr)->result);
  }

 private:
  friend class Background;
  struct State {
    std::atomic<bool> cancelled = false;
    std::atomic<bool> done = false;
    std::optional<Result<T>> result;
  };
  std::shared_ptr<State> state_;
};

/// Each has its own threads, so that no log and no trial's start waits behind a large upload.
enum class WorkKind : std::uint8_t { disk, logs, downloads, uploads, metrics_files };

/// Threads start when they are first needed.
class Background {
 public:
  Background(std::vector<std::string> brokers, io::ClientAccess access);
  /// Cancels all work, and waits for what cannot be cancelled.
  ~Background();

  /// `work` is repeated for as long as it fails as `unreachable`.
  template <class T = void>
  [[nodiscard]] Task<T> run(WorkKind kind, std::function<Result<T>(io::BlobClient&)> work) {
    return run_cancellable<T>(
        kind,
        [work = std::move(work)](io::BlobClient& blobs, const std::atomic<bool>& /*cancelled*/) {
          return work(blobs);
        });
  }

  /// For long work that does more than transfer blobs, and so must itself look whether it is
  /// wanted.
  template <class T = void>
  [[nodiscard]] Task<T> run_cancellable(
      WorkKind kind,
      std::function<Result<T>(io::BlobClient&, const std::atomic<bool>& cancelled)> work) {
    Task<T> task;
    auto state = task.state_ = std::make_shared<typename Task<T>::State>();
    submit(kind, {state, &state->cancelled},
           [state, work = std::move(work)](io::BlobClient& blobs) {
             Result<T> result = work(blobs, state->cancelled);
             if (!result && result.failure().code == FailureCode::unreachable) return false;
             state->result.emplace(std::move(result));
             return state->done = true;
           });
    return task;
  }

  /// Removes a file or folder in the background.
  void discard(const std::string& path);

  [[nodiscard]] const std::vector<std::string>& brokers() const { return brokers_; }
  [[nodiscard]] const io::ClientAccess& access() const { return access_; }
  /// Signalled whenever a task is done.
  [[nodiscard]] const io::Wakeup& wakeup() const { return wakeup_; }

 private:
  class Pool;
  /// `attempt` is called until it returns true.
  void submit(WorkKind kind, std::shared_ptr<const std::atomic<bool>> cancelled,
              std::function<bool(io::BlobClient&)> attempt);

  std::vector<std::string> brokers_;
  io::ClientAccess access_;
  io::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  std::array<std::unique_ptr<Pool>, 5> pools_;
};

}  // namespace tunemq::agent
