/// The agent's core. It makes the agent's workers match the broker's latest assignment, by starting
/// what is missing and ending what is no longer listed. Lost messages, reconnection and failover
/// therefore need no code of their own.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/core/assignment_reader.hpp"
#include "agent/core/worker.hpp"

namespace tunemq::agent {

/// One turn is: give it its inputs, carry out what `advance` returns, send what `take_status`
/// returns, and come back after `poll_timeout` at the latest. Times are monotonic.
class Reconciler {
 public:
  /// `allocator` must outlive it. With `idle_exit`, it leaves after holding nothing for so long.
  Reconciler(AgentId id, Inventory inventory, ResourceAllocator& allocator, Seconds now,
             std::optional<Seconds> idle_exit = std::nullopt);

  /// The workers that are `unreadable`, or whose plan is, fail.
  void on_assignment(const Assignment& assignment, Seconds now,
                     const UnreadableParts& unreadable = {});
  /// The worker to tell of its process's events. Null once it is forgotten, as they no longer
  /// matter.
  [[nodiscard]] Worker* find(const WorkerId& id);
  void on_stacks(const std::string& request, std::string text);
  /// Takes no more work, and interrupts what runs. A later call may shorten the grace.
  void leave(std::optional<Seconds> max_grace = std::nullopt);
  /// Takes no more work, and leaves once what runs has ended by itself.
  void retire();
  /// Fails the running worker that uses the most memory.
  void fail_largest_worker(TrialError error);
  /// The versions of Python on this host. Finding them is slow, so the first Status may lack them.
  void set_pythons(std::vector<std::string> versions);

  [[nodiscard]] Actions advance(Seconds now);
  /// The Status to send, if something has changed or a heartbeat is due.
  [[nodiscard]] std::optional<Status> take_status(Seconds now);
  [[nodiscard]] Seconds poll_timeout() const;

  [[nodiscard]] bool leaving() const { return leaving_; }
  /// Whether `take_status` has returned the last Status, which says that it has left.
  [[nodiscard]] bool finished() const { return finished_; }
  /// Whether the broker that it last heard knows the records of TrialRequests.
  [[nodiscard]] bool broker_takes_requests() const { return broker_takes_requests_; }
  /// Whether so many workers are queued that the broker need not hear of an end at once.
  [[nodiscard]] bool has_long_queue() const;
  [[nodiscard]] bool has_plan(const std::string& id) const { return plans_.contains(id); }

 private:
  struct WorkerEntry {
    Worker worker;
    bool has_reservation = false;
  };
  struct KnownPlan {
    std::shared_ptr<const ParsedPlan> parsed;
    Seconds last_named{};
  };
  struct StackInquiry {
    WorkerId worker;
    bool asked = false;
    std::optional<std::string> text;
  };
  /// When the next Status is due.
  enum class Urgency : std::uint8_t {
    none,     ///< With the next heartbeat.
    soon,     ///< After a short delay, in which more changes may join it.
    at_once,  ///< A trial or the broker waits for it.
  };

  void update_plans(const Assignment& assignment, const UnreadableParts& unreadable, Seconds now);
  void update_workers(const Assignment& assignment, const UnreadableParts& unreadable);
  /// `fault` is null unless a part of `wanted` could not be read.
  void add_worker(const WantedWorker& wanted, const std::string* fault);
  void update_stack_requests(const Assignment& assignment);
  void release_reservations();
  void reserve_for_queued(Seconds now);
  void ask_for_stacks(Actions& actions);
  void request_status(Urgency urgency) { status_urgency_ = std::max(status_urgency_, urgency); }
  [[nodiscard]] bool status_due(Seconds now);
  void add_workers_to(Status& status);
  void add_stacks_to(Status& status) const;

  AgentId id_;
  Inventory inventory_;
  ResourceAllocator* allocator_;
  std::optional<Seconds> idle_exit_;

  std::string store_;
  std::pair<std::int64_t, std::int64_t> assignment_version_{-1, -1};  ///< Epoch and version.
  std::map<WorkerId, WorkerEntry> workers_;
  std::vector<WorkerId> order_;  ///< That of the assignment.
  std::map<std::string, KnownPlan> plans_;
  std::map<std::string, StackInquiry> stacks_;
  Seconds next_reservation_at_{};
  Seconds busy_at_;  ///< When it last had a worker.
  bool broker_takes_requests_ = false;
  bool draining_ = false;  ///< The broker says so, and may take it back.
  bool retiring_ = false;
  bool leaving_ = false;
  bool finished_ = false;

  Urgency status_urgency_ = Urgency::at_once;
  std::optional<Seconds> status_delayed_since_;
  std::int64_t version_ = 0;
  Seconds sent_at_{};
  Seconds checked_free_at_{};
  Capacity free_;            ///< What the last Status said.
  WorkerId first_to_write_;  ///< The first whose records did not fit in the last Status.
};

}  // namespace tunemq::agent
