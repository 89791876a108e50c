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
constexpr std::array<std::size_t, 5> kMostThreads{256, 4, 8, 4, 4};

}  // namespace

class Background::Pool {
 public:
  struct Job {
    std::shared_ptr<const std::atomic<bool>> cancelled;  ///< May be null.
    std::function<bool(io::BlobClient&)> attempt;
  };

  Pool(Background& owner, std::size_t most_threads) : owner_(&owner), most_threads_(most_threads) {}
  ~Pool() {
    {
      const std::scoped_lock lock{mutex_};
      jobs_.clear();
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void submit(Job job) {
    {
      const std::scoped_lock lock{mutex_};
      jobs_.push_back(std::move(job));
      if (jobs_.size() > idle_ && threads_.size() < most_threads_) {
        threads_.emplace_back(&Pool::serve, this);
      }
    }
    changed_.notify_one();
  }

 private:
  bool next(Job& job) {
    std::unique_lock lock{mutex_};
    ++idle_;
    changed_.wait(lock, [this] { return owner_->stopping_ || !jobs_.empty(); });
    --idle_;
    if (owner_->stopping_) return false;
    job = std::move(jobs_.front());
    jobs_.pop_front();
    return true;
  }

  void serve() {
    Job job;
    const auto cancelled = [&] { return owner_->stopping_ || (job.cancelled && *job.cancelled); };
    io::BlobClient blobs{owner_->brokers_, owner_->access_, kBlobTimeout, cancelled};
    while (next(job)) {
      while (!cancelled() && !job.attempt(blobs) && !cancelled()) {
        std::this_thread::sleep_for(kRetryPause);
      }
      job = {};
      owner_->wakeup_.signal();
    }
  }

  Background* owner_;
  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  std::size_t idle_ = 0;
  std::vector<std::thread> threads_;
};

Background::Background(std::vector<std::string> brokers, io::ClientAccess access)
    : brokers_(std::move(brokers)), access_(std::move(access)) {
  for (std::size_t kind = 0; kind < pools_.size(); ++kind) {
    pools_.at(kind) = std::make_unique<Pool>(*this, kMostThreads.at(kind));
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
