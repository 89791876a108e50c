#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tunemq::broker {

/// Runs the tasks of one lane in order, and those of different lanes side by side. Lanes take turns
/// task by task, so a long one holds up no other. Threads start only when there is work for them.
class Lanes {
 public:
  using Task = std::function<void()>;

  explicit Lanes(std::size_t most_threads) : most_threads_(most_threads) {}
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  /// Runs the tasks that are left.
  ~Lanes();

  void add(const std::string& lane, Task task);

 private:
  void work();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The lanes that are ready or running, with the tasks that have not started.
  std::map<std::string, std::deque<Task>> lanes_;
  std::deque<std::string> ready_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tunemq::broker
