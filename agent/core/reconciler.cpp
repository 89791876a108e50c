#include "agent/core/reconciler.hpp"

#include <algorithm>
#include <set>

#include "schemas/spec/stored_spec.hpp"

namespace tunemq::agent {
namespace {

/// How long news that nothing waits for is held back. A short trial's start, reports and end
/// then share one message and one commit.
constexpr Seconds kMinorNewsDelay{0.02};
/// Queued workers for each core.
constexpr std::int64_t kPlentyLinedUp = 4;
/// The precision of watchdogs and other timers.
constexpr Seconds kBusyTick{0.05};
/// Nothing announces that another agent on the host has freed a core, so we look this often.
constexpr Seconds kRoomTick{0.2};
/// A plan that no assignment has named for this long is forgotten.
constexpr Seconds kPlanMemory{60};
/// For all records in one Status; well within limits::kMessageBytes.
constexpr std::size_t kStatusBytes = std::size_t{4} << 20U;

std::shared_ptr<const Job> read_plan(const Plan& plan) {
  Job job{plan};
  if (auto spec = read_stored_spec(plan.spec)) {
    job.spec = *std::move(spec);
  } else {
    job.flaw = "this agent cannot read the spec, perhaps because it is older than the broker: " +
               spec.failure().message;
  }
  return std::make_shared<const Job>(std::move(job));
}

}  // namespace

Reconciler::Reconciler(AgentId id, Inventory inventory, Room& room, Seconds now,
                       std::optional<Seconds> idle_exit)
    : id_(std::move(id)),
      inventory_(std::move(inventory)),
      room_(&room),
      idle_exit_(idle_exit),
      busy_at_(now) {}

void Reconciler::on_assignment(const Assignment& assignment, Seconds now) {
  const std::pair version{assignment.epoch, assignment.version};
  if (assignment.store == store_ && version <= assignment_version_) return;
  store_ = assignment.store;
  assignment_version_ = version;
  draining_ |= assignment.drain;
  learn_plans(assignment, now);
  learn_workers(assignment);
  learn_stack_requests(assignment);
  next_placement_ = now;
}

void Reconciler::learn_plans(const Assignment& assignment, Seconds now) {
  for (const Plan& plan : assignment.plans) {
    if (plans_.contains(plan.id)) continue;
    plans_.emplace(plan.id, KnownPlan{read_plan(plan), now});
    note(News::minor);
  }
  for (const WantedWorker& wanted : assignment.workers) {
    if (const auto plan = plans_.find(wanted.plan); plan != plans_.end()) {
      plan->second.last_named = now;
    }
  }
  std::erase_if(plans_,
                [now](const auto& plan) { return now - plan.second.last_named > kPlanMemory; });
}

void Reconciler::learn_workers(const Assignment& assignment) {
  order_.clear();
  for (const WantedWorker& wanted : assignment.workers) {
    order_.push_back(wanted.worker);
    if (Worker* worker = find(wanted.worker)) {
      worker->update(wanted);
    } else if (wanted.acknowledged > 0) {
      continue;  // It has run here already.
    } else if (const auto plan = plans_.find(wanted.plan); plan != plans_.end()) {
      workers_.emplace(wanted.worker, Held{Worker{wanted, plan->second.job}});
      note(News::minor);
    } else {
      note(News::minor);  // The plan comes once the broker sees that we lack it.
    }
  }
  const std::set<WorkerId> listed{order_.begin(), order_.end()};
  for (auto& [id, held] : workers_) {
    if (!listed.contains(id)) held.worker.abandon();
  }
}

void Reconciler::learn_stack_requests(const Assignment& assignment) {
  std::map<std::string, StackInquiry> asked;
  for (const StackRequest& request : assignment.stacks) {
    if (auto known = stacks_.extract(request.request)) {
      asked.insert(std::move(known));
    } else {
      asked.emplace(request.request, StackInquiry{request.worker});
    }
  }
  stacks_ = std::move(asked);
}

Worker* Reconciler::find(const WorkerId& id) {
  const auto held = workers_.find(id);
  return held == workers_.end() ? nullptr : &held->second.worker;
}

void Reconciler::on_stacks(const std::string& request, std::string text) {
  const auto inquiry = stacks_.find(request);
  if (inquiry == stacks_.end()) return;
  inquiry->second.text = std::move(text);
  note(News::urgent);
}

void Reconciler::leave(std::optional<Seconds> most_grace) {
  leaving_ = true;
  note(News::urgent);
  for (auto& [id, held] : workers_) held.worker.interrupt(most_grace);
}

void Reconciler::set_pythons(std::vector<std::string> versions) {
  inventory_.pythons = std::move(versions);
  note(News::urgent);
}

Actions Reconciler::advance(Seconds now) {
  Actions actions;
  release_rooms();
  if (now >= next_placement_) place(now);
  for (const WorkerId& id : order_) {
    if (Worker* worker = find(id); worker != nullptr && !worker->abandoned()) {
      worker->advance(now, actions);
    }
  }
  for (auto& [id, held] : workers_) {
    if (held.worker.abandoned()) held.worker.advance(now, actions);
  }
  release_rooms();
  ask_for_stacks(actions);

  if (!workers_.empty()) busy_at_ = now;
  if (std::erase_if(workers_, [](const auto& held) { return held.second.worker.settled(); }) > 0) {
    note(News::minor);
  }
  const bool idle_too_long = idle_exit_ && now - busy_at_ >= *idle_exit_;
  if (!finished_ && workers_.empty() && (leaving_ || draining_ || idle_too_long)) leave();
  return actions;
}

void Reconciler::release_rooms() {
  for (auto& [id, held] : workers_) {
    if (!held.has_room || held.worker.phase() <= Worker::Phase::running) continue;
    room_->release(id);
    held.has_room = false;
    next_placement_ = {};
    note(held.worker.abandoned() ? News::urgent : News::minor);
  }
}

void Reconciler::place(Seconds now) {
  next_placement_ = now + kRoomTick;
  bool queue_blocked = false;  // None overtakes in the queue, or a large one might wait for ever.
  for (const WorkerId& id : order_) {
    const auto found = workers_.find(id);
    if (found == workers_.end()) continue;
    auto& [worker, has_room] = found->second;
    if (worker.phase() != Worker::Phase::queued || worker.abandoned()) continue;
    const bool may_wait = worker.wanted().queued && !leaving_ && !draining_;
    if (may_wait && queue_blocked) continue;
    if (auto started = leaving_ ? std::nullopt : room_->reserve(worker.wanted())) {
      has_room = true;
      worker.on_reserved(*std::move(started));
    } else if (may_wait) {
      queue_blocked = true;
    } else {
      worker.give_back();
    }
  }
}

void Reconciler::ask_for_stacks(Actions& actions) {
  for (auto& [request, inquiry] : stacks_) {
    if (inquiry.text) continue;
    const Worker* worker = find(inquiry.worker);
    if (worker == nullptr || worker->phase() != Worker::Phase::running) {
      on_stacks(request, "The trial has no process at the moment.\n");
    } else if (!std::exchange(inquiry.asked, true)) {
      actions.emplace_back(StackRequest{request, inquiry.worker});
    }
  }
}

bool Reconciler::status_due(Seconds now) {
  // With plenty lined up, no slot waits for the broker to hear of an end.
  const auto lined_up = std::ranges::count_if(workers_, [](const auto& held) {
    return held.second.worker.phase() == Worker::Phase::queued;
  });
  const bool well_supplied = lined_up > kPlentyLinedUp * std::ssize(inventory_.capacity.cpus);
  for (const auto& [id, held] : workers_) {
    const RecordQueue& records = held.worker.records();
    if (held.worker.abandoned() || !records.has_news()) continue;
    const bool can_wait = well_supplied && held.worker.phase() == Worker::Phase::ended;
    note(records.has_awaited() && !can_wait ? News::urgent : News::minor);
  }
  if (news_ == News::none && now - looked_at_room_ >= kRoomTick) {
    looked_at_room_ = now;
    if (room_->free() != free_) note(News::urgent);
  }
  if (news_ == News::minor && !minor_news_since_) minor_news_since_ = now;
  return news_ == News::urgent || now - sent_at_ >= kHeartbeat - kRoomTick ||
         (minor_news_since_ && now - *minor_news_since_ >= kMinorNewsDelay);
}

std::optional<Status> Reconciler::take_status(Seconds now) {
  if (!status_due(now)) return std::nullopt;
  news_ = News::none;
  minor_news_since_.reset();
  sent_at_ = looked_at_room_ = now;
  free_ = room_->free();
  finished_ = leaving_ && workers_.empty();

  Status status{.agent = id_,
                .version = ++version_,
                .inventory = inventory_,
                .free = free_,
                .leaving = leaving_,
                .draining = draining_,
                .note = room_->note()};
  std::size_t bytes_left = kStatusBytes;
  for (auto& [id, held] : workers_) {
    HeldWorker& listed = status.held.emplace_back(HeldWorker{id});
    if (!held.worker.abandoned()) held.worker.records().write(listed, bytes_left);
  }
  for (const auto& [id, plan] : plans_) status.plans.push_back(id);
  for (const auto& [request, inquiry] : stacks_) {
    if (inquiry.text) status.stacks.push_back({request, *inquiry.text});
  }
  return status;
}

Seconds Reconciler::patience() const {
  if (news_ != News::none) return kMinorNewsDelay;
  return workers_.empty() ? kRoomTick : kBusyTick;
}

}  // namespace tunemq::agent
