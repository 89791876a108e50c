#include "broker/blobs/task_queues.hpp"

#include <algorithm>

namespace tunemq::broker {

TaskQueues::~TaskQueues() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

void TaskQueues::add(const std::string& queue, Task task) {
  const std::scoped_lock lock{mutex_};
  const auto [entry, is_new] = queues_.try_emplace(queue);
  entry->second.push_back(std::move(task));
  if (!is_new) return;
  ready_.push_back(queue);
  if (threads_.size() < std::min(queues_.size(), most_threads_)) {
    threads_.emplace_back([this] { run_tasks(); });
  }
  changed_.notify_one();
}

void TaskQueues::run_tasks() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !ready_.empty(); });
    if (ready_.empty()) return;
    const auto queue = queues_.find(ready_.front());
    ready_.pop_front();
    Task task = std::move(queue->second.front());
    queue->second.pop_front();

    lock.unlock();
    task();
    task = nullptr;  // Destroying what it holds may block too.
    lock.lock();

    if (queue->second.empty()) {
      queues_.erase(queue);
    } else {
      ready_.push_back(queue->first);
    }
  }
}

}  // namespace tunemq::broker
