#include "broker/blobs/lanes.hpp"

#include <algorithm>

namespace tunemq::broker {

Lanes::~Lanes() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

void Lanes::add(const std::string& lane, Task task) {
  const std::scoped_lock lock{mutex_};
  const auto [entry, is_new] = lanes_.try_emplace(lane);
  entry->second.push_back(std::move(task));
  if (!is_new) return;
  ready_.push_back(lane);
  if (threads_.size() < std::min(lanes_.size(), most_threads_)) {
    threads_.emplace_back([this] { work(); });
  }
  changed_.notify_one();
}

void Lanes::work() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !ready_.empty(); });
    if (ready_.empty()) return;
    const auto lane = lanes_.find(ready_.front());
    ready_.pop_front();
    Task task = std::move(lane->second.front());
    lane->second.pop_front();

    lock.unlock();
    task();
    task = nullptr;
    lock.lock();

    if (lane->second.empty()) {
      lanes_.erase(lane);
    } else {
      ready_.push_back(lane->first);
    }
  }
}

}  // namespace tunemq::broker
