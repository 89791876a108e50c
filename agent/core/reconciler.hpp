#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/core/worker.hpp"

namespace tunemq::agent {

/// Makes an agent's workers match the broker's latest assignment: it starts what is missing and
/// ends what is no longer listed, so loss, reconnection and failover need no code of their own.
///
/// One turn is: give it its inputs, carry out what `advance` returns, send what `take_status`
/// returns, and come back after `patience` at the latest. Times are monotonic.
class Reconciler {
 public:
  /// `room` must outlive it. With `idle_exit`, it leaves after holding nothing for so long.
  Reconciler(AgentId id, Inventory inventory, Room& room, Seconds now,
             std::optional<Seconds> idle_exit = std::nullopt);

  void on_assignment(const Assignment& assignment, Seconds now);
  /// For the events of its process. Null once it is forgotten: they no longer matter then.
  [[nodiscard]] Worker* find(const WorkerId& id);
  void on_stacks(const std::string& request, std::string text);
  /// Takes no more work, and interrupts what runs. A later call may shorten the grace.
  void leave(std::optional<Seconds> most_grace = std::nullopt);
  /// Finding them takes a while, so they may come after the first Status.
  void set_pythons(std::vector<std::string> versions);

  [[nodiscard]] Actions advance(Seconds now);
  /// One if the broker should hear of something, or a heartbeat is due.
  [[nodiscard]] std::optional<Status> take_status(Seconds now);
  [[nodiscard]] Seconds patience() const;

  [[nodiscard]] bool leaving() const { return leaving_; }
  /// Whether `take_status` has returned the goodbye.
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] bool has_plan(const std::string& id) const { return plans_.contains(id); }

 private:
  struct Held {
    Worker worker;
    bool has_room = false;
  };
  struct KnownPlan {
    std::shared_ptr<const Job> job;
    Seconds last_named{};
  };
  struct StackInquiry {
    WorkerId worker;
    bool asked = false;
    std::optional<std::string> text;
  };
  enum class News : std::uint8_t { none, minor, urgent };

  void learn_plans(const Assignment& assignment, Seconds now);
  void learn_workers(const Assignment& assignment);
  void learn_stack_requests(const Assignment& assignment);
  void release_rooms();
  void place(Seconds now);
  void ask_for_stacks(Actions& actions);
  void note(News news) { news_ = std::max(news_, news); }
  [[nodiscard]] bool status_due(Seconds now);

  AgentId id_;
  Inventory inventory_;
  Room* room_;
  std::optional<Seconds> idle_exit_;

  std::string store_;
  std::pair<std::int64_t, std::int64_t> assignment_version_{-1, -1};  ///< Epoch and version.
  std::map<WorkerId, Held> workers_;
  std::vector<WorkerId> order_;  ///< That of the assignment.
  std::map<std::string, KnownPlan> plans_;
  std::map<std::string, StackInquiry> stacks_;
  Seconds next_placement_{};
  Seconds busy_at_;
  bool draining_ = false;
  bool leaving_ = false;
  bool finished_ = false;

  News news_ = News::urgent;
  std::optional<Seconds> minor_news_since_;
  std::int64_t version_ = 0;
  Seconds sent_at_{};
  Seconds looked_at_room_{};
  Capacity free_;
};

}  // namespace tunemq::agent
