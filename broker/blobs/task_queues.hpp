/// A thread pool for the blob store's blocking calls, which keeps related calls in order.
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

/// Runs the tasks of one queue one after another, and those of different queues in parallel. After
/// each task its queue goes to the back of the line, so a long queue does not hold up the others.
/// Threads start only when there is work for them.
class TaskQueues {
 public:
  using Task = std::function<void()>;

  explicit TaskQueues(std::size_t most_threads) : most_threads_(most_threads) {}
  TaskQueues(const TaskQueues&) = delete;
  TaskQueues& operator=(const TaskQueues&) = delete;
  /// Runs the tasks that are left.
  ~TaskQueues();

  /// `queue` is any name. A queue exists for as long as it has tasks.
  void add(const std::string& queue, Task task);

 private:
  void run_tasks();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The tasks that have not started. A queue stays here while its last task runs.
  std::map<std::string, std::deque<Task>> queues_;
  std::deque<std::string> ready_;  ///< The queues that wait for a thread.
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tunemq::broker
