#include "agent/core/reconciler.hpp"

#include <algorithm>
#include <set>

#include "schemas/spec/stored_spec.hpp"

namespace tunemq::agent {
namespace {

/// How long a Status that nothing waits for is delayed. A short trial's start, reports and end
/// then share one message and one commit.
constexpr Seconds kStatusDelay{0.02};
/// With more queued workers than this for each core, the broker need not hear of an end at once.
constexpr std::int64_t kLongQueuePerCore = 4;
/// The precision of watchdogs and other timers.
constexpr Seconds kBusyTick{0.05};
/// Nothing announces that another agent on the host has freed a core, so we look this often.
constexpr Seconds kIdleTick{0.2};
/// A plan that no assignment has named for this long is forgotten.
constexpr Seconds kPlanLifetime{60};
/// This lies well within limits::kMessageBytes.
constexpr std::size_t kMaxRecordBytesPerStatus = std::size_t{4} << 20U;

std::shared_ptr<const ParsedPlan> read_plan(const Plan& plan) {
  ParsedPlan parsed{plan.id, plan.snapshot, plan.payload};
  if (auto spec = read_stored_spec(plan.spec)) {
    parsed.spec = *std::move(spec);
  } else {
    parsed.spec_error =
        "this agent cannot read the spec, perhaps because it is older than the broker: " +
        spec.failure().message;
  }
  return std::make_shared<const ParsedPlan>(std::move(parsed));
}

}  // namespace

Reconciler::Reconciler(AgentId id, Inventory inventory, ResourceAllocator& allocator, Seconds now,
                       std::optional<Seconds> idle_exit)
    : id_(std::move(id)),
      inventory_(std::move(inventory)),
      allocator_(&allocator),
      idle_exit_(idle_exit),
      busy_at_(now) {}

void Reconciler::on_assignment(const Assignment& assignment, Seconds now) {
  const std::pair version{assignment.epoch, assignment.version};
  if (assignment.store == store_ && version <= assignment_version_) return;
  store_ = assignment.store;
  assignment_version_ = version;
  draining_ |= assignment.drain;
  update_plans(assignment, now);
  update_workers(assignment);
  update_stack_requests(assignment);
  next_reservation_at_ = now;
}

void Reconciler::update_plans(const Assignment& assignment, Seconds now) {
  for (const Plan& plan : assignment.plans) {
    if (plans_.contains(plan.id)) continue;
    plans_.emplace(plan.id, KnownPlan{read_plan(plan), now});
    request_status(Urgency::soon);
  }
  for (const WantedWorker& wanted : assignment.workers) {
    if (const auto plan = plans_.find(wanted.plan); plan != plans_.end()) {
      plan->second.last_named = now;
    }
  }
  std::erase_if(plans_,
                [now](const auto& plan) { return now - plan.second.last_named > kPlanLifetime; });
}

void Reconciler::update_workers(const Assignment& assignment) {
  order_.clear();
  for (const WantedWorker& wanted : assignment.workers) {
    order_.push_back(wanted.worker);
    if (Worker* worker = find(wanted.worker)) {
      worker->update(wanted);
    } else if (wanted.acknowledged > 0) {
      continue;  // It has run here already.
    } else if (const auto plan = plans_.find(wanted.plan); plan != plans_.end()) {
      workers_.emplace(wanted.worker, WorkerEntry{Worker{wanted, plan->second.parsed}});
      request_status(Urgency::soon);
    } else {
      request_status(Urgency::soon);  // The plan comes once the broker sees that we lack it.
    }
  }
  const std::set<WorkerId> listed{order_.begin(), order_.end()};
  for (auto& [id, entry] : workers_) {
    if (!listed.contains(id)) entry.worker.abandon();
  }
}

void Reconciler::update_stack_requests(const Assignment& assignment) {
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
  const auto entry = workers_.find(id);
  return entry == workers_.end() ? nullptr : &entry->second.worker;
}

void Reconciler::on_stacks(const std::string& request, std::string text) {
  const auto inquiry = stacks_.find(request);
  if (inquiry == stacks_.end()) return;
  inquiry->second.text = std::move(text);
  request_status(Urgency::at_once);
}

void Reconciler::leave(std::optional<Seconds> max_grace) {
  leaving_ = true;
  request_status(Urgency::at_once);
  for (auto& [id, entry] : workers_) entry.worker.interrupt(max_grace);
}

void Reconciler::set_pythons(std::vector<std::string> versions) {
  inventory_.pythons = std::move(versions);
  request_status(Urgency::at_once);
}

Actions Reconciler::advance(Seconds now) {
  Actions actions;
  release_reservations();
  if (now >= next_reservation_at_) reserve_for_queued(now);
  for (const WorkerId& id : order_) {
    if (Worker* worker = find(id); worker != nullptr && !worker->abandoned()) {
      worker->advance(now, actions);
    }
  }
  for (auto& [id, entry] : workers_) {
    if (entry.worker.abandoned()) entry.worker.advance(now, actions);
  }
  release_reservations();
  ask_for_stacks(actions);

  if (!workers_.empty()) busy_at_ = now;
  if (std::erase_if(workers_,
                    [](const auto& entry) { return entry.second.worker.can_be_forgotten(); }) > 0) {
    request_status(Urgency::soon);
  }
  const bool idle_too_long = idle_exit_ && now - busy_at_ >= *idle_exit_;
  if (!finished_ && workers_.empty() && (leaving_ || draining_ || idle_too_long)) leave();
  return actions;
}

void Reconciler::release_reservations() {
  for (auto& [id, entry] : workers_) {
    if (!entry.has_reservation || entry.worker.phase() <= Worker::Phase::running) continue;
    allocator_->release(id);
    entry.has_reservation = false;
    next_reservation_at_ = {};
    request_status(entry.worker.abandoned() ? Urgency::at_once : Urgency::soon);
  }
}

void Reconciler::reserve_for_queued(Seconds now) {
  next_reservation_at_ = now + kIdleTick;
  // No worker overtakes another in the queue, or a large one might wait for ever.
  bool queue_blocked = false;
  for (const WorkerId& id : order_) {
    const auto found = workers_.find(id);
    if (found == workers_.end()) continue;
    auto& [worker, has_reservation] = found->second;
    if (worker.phase() != Worker::Phase::queued || worker.abandoned()) continue;
    const bool may_wait = worker.wanted().queued && !leaving_ && !draining_;
    if (may_wait && queue_blocked) continue;
    if (auto started = leaving_ ? std::nullopt : allocator_->reserve(worker.wanted())) {
      has_reservation = true;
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
  const auto queued = std::ranges::count_if(workers_, [](const auto& entry) {
    return entry.second.worker.phase() == Worker::Phase::queued;
  });
  const bool queue_is_long = queued > kLongQueuePerCore * std::ssize(inventory_.capacity.cpus);
  for (const auto& [id, entry] : workers_) {
    const RecordQueue& records = entry.worker.records();
    if (entry.worker.abandoned() || !records.has_unsent()) continue;
    const bool can_wait = queue_is_long && entry.worker.phase() == Worker::Phase::ended;
    request_status(records.has_awaited() && !can_wait ? Urgency::at_once : Urgency::soon);
  }
  if (status_urgency_ == Urgency::none && now - checked_free_at_ >= kIdleTick) {
    checked_free_at_ = now;
    if (allocator_->free() != free_) request_status(Urgency::at_once);
  }
  if (status_urgency_ == Urgency::soon && !status_delayed_since_) status_delayed_since_ = now;
  return status_urgency_ == Urgency::at_once || now - sent_at_ >= kHeartbeat - kIdleTick ||
         (status_delayed_since_ && now - *status_delayed_since_ >= kStatusDelay);
}

std::optional<Status> Reconciler::take_status(Seconds now) {
  if (!status_due(now)) return std::nullopt;
  status_urgency_ = Urgency::none;
  status_delayed_since_.reset();
  sent_at_ = checked_free_at_ = now;
  free_ = allocator_->free();
  finished_ = leaving_ && workers_.empty();

  Status status{.agent = id_,
                .version = ++version_,
                .inventory = inventory_,
                .free = free_,
                .leaving = leaving_,
                .draining = draining_,
                .note = allocator_->note()};
  std::size_t bytes_left = kMaxRecordBytesPerStatus;
  for (auto& [id, entry] : workers_) {
    HeldWorker& listed = status.held.emplace_back(HeldWorker{id});
    if (!entry.worker.abandoned()) entry.worker.records().write(listed, bytes_left);
  }
  for (const auto& [id, plan] : plans_) status.plans.push_back(id);
  for (const auto& [request, inquiry] : stacks_) {
    if (inquiry.text) status.stacks.push_back({request, *inquiry.text});
  }
  return status;
}

Seconds Reconciler::poll_timeout() const {
  if (status_urgency_ != Urgency::none) return kStatusDelay;
  return workers_.empty() ? kIdleTick : kBusyTick;
}

}  // namespace tunemq::agent
