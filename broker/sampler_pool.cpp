#include "broker/sampler_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "broker/core/scheduling/sampling.hpp"

namespace tunemq::broker {
namespace {

constexpr unsigned kMaxThreads = 8;

class InlinePool final : public SamplerPool {
 public:
  void submit(SampleRequest request) override {
    answers_.push_back(draw_samples(samplers_[request.experiment], request));
  }
  std::vector<Samples> collect() override { return std::exchange(answers_, {}); }
  void forget(const ExperimentId& experiment) override { samplers_.erase(experiment); }

 private:
  std::map<ExperimentId, std::unique_ptr<search::Sampler>> samplers_;
  std::vector<Samples> answers_;
};

/// An InlinePool on a thread.
class SamplerThread final : public SamplerPool {
 public:
  explicit SamplerThread(const io::Wakeup& ready)
      : ready_(ready), thread_([this](const std::stop_token& stop) { work(stop); }) {}

  void submit(SampleRequest request) override { enqueue(std::move(request)); }
  void forget(const ExperimentId& experiment) override { enqueue(experiment); }
  std::vector<Samples> collect() override {
    const std::scoped_lock lock{mutex_};
    return std::exchange(answers_, {});
  }

 private:
  using Job = std::variant<SampleRequest, ExperimentId>;

  void enqueue(Job job) {
    const std::scoped_lock lock{mutex_};
    jobs_.push_back(std::move(job));
    wake_.notify_one();
  }

  void work(const std::stop_token& stop) {
    InlinePool samplers;
    std::unique_lock lock{mutex_};
    while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      if (auto* request = std::get_if<SampleRequest>(&job)) {
        samplers.submit(std::move(*request));
      } else {
        samplers.forget(std::get<ExperimentId>(job));
      }
      lock.lock();
      for (Samples& samples : samplers.collect()) answers_.push_back(std::move(samples));
      ready_.signal();
    }
  }

  const io::Wakeup& ready_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> jobs_;
  std::vector<Samples> answers_;
  std::jthread thread_;
};

class ThreadedPool final : public SamplerPool {
 public:
  explicit ThreadedPool(const io::Wakeup& ready) : ready_(ready) {}

  void submit(SampleRequest request) override {
    SamplerPool*& pool = pools_[request.experiment];
    if (pool == nullptr) pool = request.plan.learns ? least_used_thread() : &inline_;
    pool->submit(std::move(request));
  }

  std::vector<Samples> collect() override {
    std::vector<Samples> answers = inline_.collect();
    for (const auto& thread : threads_) {
      for (Samples& samples : thread->collect()) answers.push_back(std::move(samples));
    }
    return answers;
  }

  void forget(const ExperimentId& experiment) override {
    if (auto pool = pools_.extract(experiment)) pool.mapped()->forget(experiment);
  }

 private:
  SamplerPool* least_used_thread() {
    const auto experiments_on = [&](const std::unique_ptr<SamplerPool>& thread) {
      return std::ranges::count_if(pools_, [&](auto& pool) { return pool.second == thread.get(); });
    };
    const auto quietest = std::ranges::min_element(threads_, {}, experiments_on);
    const std::size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads);
    if (quietest != threads_.end() && (experiments_on(*quietest) == 0 || threads_.size() == most)) {
      return quietest->get();
    }
    return threads_.emplace_back(std::make_unique<SamplerThread>(ready_)).get();
  }

  const io::Wakeup& ready_;
  InlinePool inline_;
  std::vector<std::unique_ptr<SamplerPool>> threads_;
  std::map<ExperimentId, SamplerPool*> pools_;
};

}  // namespace

std::unique_ptr<SamplerPool> make_inline_pool() { return std::make_unique<InlinePool>(); }

std::unique_ptr<SamplerPool> make_threaded_pool(const io::Wakeup& ready) {
  return std::make_unique<ThreadedPool>(ready);
}

}  // namespace tunemq::broker
