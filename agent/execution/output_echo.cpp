#include "agent/execution/output_echo.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "agent/core/output/text.hpp"
#include "io/files/fd.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kMaxQueuedBytes = std::size_t{8} << 20U;
/// At exit, a reader that takes nothing for this long is given up.
constexpr std::chrono::seconds kReaderTimeout{2};

}  // namespace

struct OutputEcho::Queue {
  void write_until_closed() {
    std::unique_lock lock{mutex};
    while (true) {
      changed.wait(lock, [this] { return closed || !batches.empty(); });
      if (batches.empty()) return;
      const std::string batch = std::move(batches.front());
      batches.pop_front();
      lock.unlock();
      // A closed stdout is no reason to stop the trials, whose logs still have every line.
      static_cast<void>(io::write_all(STDOUT_FILENO, batch));
      lock.lock();
      bytes -= batch.size();
      changed.notify_all();
    }
  }

  /// Queues the note on lines that were left out, if any were, and then `batch`. The caller holds
  /// the mutex.
  void push(std::string batch) {
    if (skipped_lines > 0) {
      batch.insert(0, fmt::format("tunemq: {} left out here, as stdout was read too slowly\n",
                                  counted(std::exchange(skipped_lines, 0), "line")));
    }
    bytes += batch.size();
    batches.push_back(std::move(batch));
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> batches;  ///< Each holds whole lines.
  std::size_t bytes = 0;            ///< Of the batches, and of the one that is being written.
  std::int64_t skipped_lines = 0;
  bool closed = false;
};

OutputEcho::OutputEcho() : queue_(std::make_shared<Queue>()) {
  // A thread that is blocked in a write cannot be joined.
  std::thread{[queue = queue_] { queue->write_until_closed(); }}.detach();
}

OutputEcho::~OutputEcho() {
  std::unique_lock lock{queue_->mutex};
  queue_->closed = true;
  queue_->push({});
  while (queue_->bytes > 0) {
    const auto progressed = [this, before = queue_->bytes] { return queue_->bytes < before; };
    if (!queue_->changed.wait_for(lock, kReaderTimeout, progressed)) return;
  }
}

void OutputEcho::show(TrialNumber trial, std::string_view text) {
  const std::string safe = printable(text, std::string::npos);
  std::string batch;
  std::int64_t lines = 0;
  for (std::string_view rest = safe; !rest.empty(); ++lines) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    fmt::format_to(std::back_inserter(batch), "[{}] {}\n", trial, line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  const std::scoped_lock lock{queue_->mutex};
  if (queue_->bytes < kMaxQueuedBytes) return queue_->push(std::move(batch));
  queue_->skipped_lines += lines;
}

}  // namespace tunemq::agent
