/// Merges identical requests from many open pages into one request to the broker.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tunemq::gateway {

/// Lets threads that want the same thing at the same time share one call, and its exception.
/// Nothing is kept once the call has returned.
template <class T>
class SharedCalls {
 public:
  std::shared_ptr<const T> get(const std::string& key, const std::function<T()>& call) {
    std::unique_lock lock{mutex_};
    if (const auto found = calls_.find(key); found != calls_.end()) {
      const auto result = found->second;
      lock.unlock();
      return result.get();
    }
    std::packaged_task<std::shared_ptr<const T>()> task{[&] {
      // The call is removed before its waiters wake, so a waiter that asks again gets a new one.
      const Forget forget{*this, key};
      return std::make_shared<const T>(call());
    }};
    const auto result = calls_[key] = task.get_future().share();
    lock.unlock();
    task();
    return result.get();
  }

 private:
  struct Forget {
    SharedCalls& owner;
    const std::string& key;

    ~Forget() {
      const std::scoped_lock lock{owner.mutex_};
      owner.calls_.erase(key);
    }
  };

  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::shared_ptr<const T>>> calls_;
};

}  // namespace tunemq::gateway
