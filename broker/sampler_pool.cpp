#include "broker/sampler_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace tunemq::broker {
namespace {

constexpr unsigned kMaxThreads = 8;
constexpr std::int64_t kMostSetsInline = 10'000;
constexpr std::int64_t kMostEventsFreedInline = 10'000;

class InlinePool final : public SamplerPool {
 public:
  explicit InlinePool(BlobReader read_blob) : read_blob_(std::move(read_blob)) {}

  void submit(SampleRequest request) override {
    answers_.emplace_back(draw_samples(sources_[request.experiment], request, read_blob_));
  }
  void submit(AnalysisRequest request) override { answers_.emplace_back(analyse(request)); }
  std::vector<Answer> collect() override { return std::exchange(answers_, {}); }
  void forget(const ExperimentId& experiment) override { sources_.erase(experiment); }
  void dispose(std::shared_ptr<const LoadedExperiment> /*experiment*/) override {}

 private:
  BlobReader read_blob_;
  std::map<ExperimentId, std::unique_ptr<SetSource>> sources_;
  std::vector<Answer> answers_;
};

/// An InlinePool on a thread.
class SamplerThread final : public SamplerPool {
 public:
  SamplerThread(const io::Wakeup& ready, BlobReader read_blob)
      : ready_(ready),
        pool_(std::move(read_blob)),
        thread_([this](const std::stop_token& stop) { work(stop); }) {}

  void submit(SampleRequest request) override {
    enqueue([this, request = std::move(request)]() mutable { pool_.submit(std::move(request)); });
  }
  void submit(AnalysisRequest request) override {
    enqueue([this, request = std::move(request)]() mutable { pool_.submit(std::move(request)); });
  }
  void forget(const ExperimentId& experiment) override {
    enqueue([this, experiment] { pool_.forget(experiment); });
  }
  void dispose(std::shared_ptr<const LoadedExperiment> experiment) override {
    enqueue([experiment = std::move(experiment)]() mutable { experiment.reset(); });
  }
  std::vector<Answer> collect() override {
    const std::scoped_lock lock{mutex_};
    return std::exchange(answers_, {});
  }

 private:
  using Job = std::function<void()>;

  void enqueue(Job job) {
    const std::scoped_lock lock{mutex_};
    jobs_.push_back(std::move(job));
    wake_.notify_one();
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
      lock.lock();
      for (Answer& answer : pool_.collect()) answers_.push_back(std::move(answer));
      ready_.signal();
    }
  }

  const io::Wakeup& ready_;
  InlinePool pool_;  ///< Only the thread uses it.
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> jobs_;
  std::vector<Answer> answers_;
  std::jthread thread_;
};

class ThreadedPool final : public SamplerPool {
 public:
  ThreadedPool(const io::Wakeup& ready, BlobReader read_blob)
      : ready_(ready), read_blob_(std::move(read_blob)), inline_(read_blob_) {}

  void submit(SampleRequest request) override {
    if (request.from_scratch) {
      forget(request.experiment);
      // Counting a space, like reading items, takes time in proportion to its size.
      const bool slow = request.plan.learns || request.items || request.first > kMostSetsInline;
      SamplerPool* const pool = slow ? least_used_thread() : &inline_;
      pools_[request.experiment] = pool;
    }
    pools_.at(request.experiment)->submit(std::move(request));
  }
  void submit(AnalysisRequest request) override { spare_thread().submit(std::move(request)); }
  void dispose(std::shared_ptr<const LoadedExperiment> experiment) override {
    if (experiment->seq > kMostEventsFreedInline) spare_thread().dispose(std::move(experiment));
  }

  std::vector<Answer> collect() override {
    std::vector<Answer> answers = inline_.collect();
    for (const auto& thread : threads_)
      std::ranges::move(thread->collect(), std::back_inserter(answers));
    if (spare_) std::ranges::move(spare_->collect(), std::back_inserter(answers));
    return answers;
  }

  void forget(const ExperimentId& experiment) override {
    if (auto pool = pools_.extract(experiment)) pool.mapped()->forget(experiment);
  }

 private:
  /// For work that no trial waits for.
  SamplerPool& spare_thread() {
    if (!spare_) spare_ = std::make_unique<SamplerThread>(ready_, read_blob_);
    return *spare_;
  }

  SamplerPool* least_used_thread() {
    const auto experiments_on = [&](const std::unique_ptr<SamplerPool>& thread) {
      return std::ranges::count_if(pools_, [&](auto& pool) { return pool.second == thread.get(); });
    };
    const auto quietest = std::ranges::min_element(threads_, {}, experiments_on);
    const std::size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads);
    if (quietest != threads_.end() && (experiments_on(*quietest) == 0 || threads_.size() == most)) {
      return quietest->get();
    }
    return threads_.emplace_back(std::make_unique<SamplerThread>(ready_, read_blob_)).get();
  }

  const io::Wakeup& ready_;
  BlobReader read_blob_;
  InlinePool inline_;
  std::unique_ptr<SamplerPool> spare_;
  std::vector<std::unique_ptr<SamplerPool>> threads_;
  std::map<ExperimentId, SamplerPool*> pools_;
};

}  // namespace

std::unique_ptr<SamplerPool> make_inline_pool(BlobReader read_blob) {
  return std::make_unique<InlinePool>(std::move(read_blob));
}

std::unique_ptr<SamplerPool> make_threaded_pool(const io::Wakeup& ready, BlobReader read_blob) {
  return std::make_unique<ThreadedPool>(ready, std::move(read_blob));
}

}  // namespace tunemq::broker
