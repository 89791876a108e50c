#include "agent/background.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "io/files/files.hpp"
#include "io/log.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kBlobTimeout{10};
constexpr std::chrono::milliseconds kRetryPause{200};
/// By kind. A trial waits while its checkpoint is copied, so the disk has a thread for each.
constexpr std::array<std::size_t, 5> kMaxThreads{256, 4, 8, 4, 4};

}  // namespace

class Background::Pool {
 public:
  struct WorkItem {
    std::shared_ptr<const std::atomic<bool>> cancelled;  ///< May be null.
    std::function<bool(io::BlobClient&)> attempt;
  };

  Pool(Background& owner, std::size_t max_threads) : owner_(&owner), max_threads_(max_threads) {}
  ~Pool() {
    {
      const std::scoped_lock lock{mutex_};
      queue_.clear();
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void submit(WorkItem item) {
    {
      const std::scoped_lock lock{mutex_};
      queue_.push_back(std::move(item));
      if (queue_.size() > idle_ && threads_.size() < max_threads_) {
        threads_.emplace_back(&Pool::serve, this);
      }
    }
    changed_.notify_one();
  }

 private:
  bool next(WorkItem& item) {
    std::unique_lock lock{mutex_};
    ++idle_;
    changed_.wait(lock, [this] { return owner_->stopping_ || !queue_.empty(); });
    --idle_;
    if (owner_->stopping_) return false;
    item = std::move(queue_.front());
    queue_.pop_front();
    return true;
  }

  void serve() {
    WorkItem item;
    const auto cancelled = [&] { return owner_->stopping_ || (item.cancelled && *item.cancelled); };
    io::BlobClient blobs{owner_->brokers_, owner_->access_, kBlobTimeout, cancelled};
    while (next(item)) {
      while (!cancelled() && !item.attempt(blobs) && !cancelled()) {
        std::this_thread::sleep_for(kRetryPause);
      }
      item = {};
      owner_->wakeup_.signal();
    }
  }

  Background* owner_;
  std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<WorkItem> queue_;
  std::size_t idle_ = 0;
  std::vector<std::thread> threads_;
};

Background::Background(std::vector<std::string> brokers, io::ClientAccess access)
    : brokers_(std::move(brokers)), access_(std::move(access)) {
  for (std::size_t kind = 0; kind < pools_.size(); ++kind) {
    pools_.at(kind) = std::make_unique<Pool>(*this, kMaxThreads.at(kind));
  }
}

Background::~Background() { stopping_ = true; }

void Background::submit(WorkKind kind, std::shared_ptr<const std::atomic<bool>> cancelled,
                        std::function<bool(io::BlobClient&)> attempt) {
  pools_.at(static_cast<std::size_t>(kind))->submit({std::move(cancelled), std::move(attempt)});
}

void Background::discard(const std::string& path) {
  submit(WorkKind::disk, nullptr, [path](io::BlobClient& /*blobs*/) {
    if (const auto removed = io::remove_tree(path); !removed) {
      io::log_warning(removed.failure().message);
    }
    return true;
  });
}

}  // namespace tunemq::agent
