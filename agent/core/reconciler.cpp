#include "agent/core/reconciler.hpp"

#include <algorithm>
#include <set>

#include "schemas/base/limits.hpp"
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
/// A Status holds this much of records, and then those of one more worker. A value takes a byte at
/// least, and the largest record has about half of limits::kValues, so no limit is reached.
constexpr std::size_t kMaxRecordBytesPerStatus = limits::kValues / 4;
constexpr std::size_t kMaxStackBytesPerStatus = limits::kMessageBytes / 8;

/// `fault` is null unless a part of `plan` could not be read.
std::shared_ptr<const ParsedPlan> read_plan(const Plan& plan, const std::string* fault) {
  ParsedPlan parsed{plan.id, plan.snapshot, plan.payload,
                    plan.inputs.value_or(std::vector<Input>{})};
  if (fault != nullptr) {
    parsed.spec_error = *fault;
  } else if (auto spec = read_stored_spec(plan.spec)) {
    parsed.spec = *std::move(spec);
  } else {
    parsed.spec_error =
        "this agent cannot read the spec, perhaps because it is older than the broker: " +
        spec.failure().message;
  }
  return std::make_shared<const ParsedPlan>(std::move(parsed));
}

const std::string* find_fault(const auto& faults, const auto& id) {
  const auto found = faults.find(id);
  return found == faults.end() ? nullptr : &found->second;
}

}  // namespace

Reconciler::Reconciler(AgentId id, Inventory inventory, ResourceAllocator& allocator, Seconds now,
                       std::optional<Seconds> idle_exit)
    : id_(std::move(id)),
      inventory_(std::move(inventory)),
      allocator_(&allocator),
      idle_exit_(idle_exit),
      busy_at_(now) {}

void Reconciler::on_assignment(const Assignment& assignment, Seconds now,
                               const UnreadableParts& unreadable) {
  const std::pair version{assignment.epoch, assignment.version};
  if (assignment.store == store_ && version <= assignment_version_) return;
  store_ = assignment.store;
  assignment_version_ = version;
  broker_takes_requests_ = assignment.broker_version.has_value();
  if (std::exchange(draining_, assignment.drain) != assignment.drain) request_status(Urgency::soon);
  update_plans(assignment, unreadable, now);
  update_workers(assignment, unreadable);
  update_stack_requests(assignment);
  next_reservation_at_ = now;
}

void Reconciler::update_plans(const Assignment& assignment, const UnreadableParts& unreadable,
                              Seconds now) {
  for (const Plan& plan : assignment.plans) {
    if (plans_.contains(plan.id)) continue;
    plans_.emplace(plan.id, KnownPlan{read_plan(plan, find_fault(unreadable.plans, plan.id)), now});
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

void Reconciler::update_workers(const Assignment& assignment, const UnreadableParts& unreadable) {
  order_.clear();
  for (const WantedWorker& wanted : assignment.workers) {
    order_.push_back(wanted.worker);
    const std::string* fault = find_fault(unreadable.workers, wanted.worker);
    if (Worker* worker = find(wanted.worker)) {
      worker->update(wanted);
      if (fault != nullptr && worker->phase() == Worker::Phase::running) {
        worker->on_fault({ErrorKind::launch, "", *fault});
      }
    } else if (wanted.acknowledged == 0) {  // Otherwise it has run here already.
      add_worker(wanted, fault);
    }
  }
  const std::set<WorkerId> listed{order_.begin(), order_.end()};
  for (auto& [id, entry] : workers_) {
    if (!listed.contains(id)) entry.worker.abandon();
  }
}

void Reconciler::add_worker(const WantedWorker& wanted, const std::string* fault) {
  request_status(Urgency::soon);
  std::shared_ptr<const ParsedPlan> plan;
  if (fault != nullptr) {
    plan = std::make_shared<const ParsedPlan>(ParsedPlan{.spec_error = *fault});
  } else if (const auto known = plans_.find(wanted.plan); known != plans_.end()) {
    plan = known->second.parsed;
  }
  // The broker leaves out a plan, and a worker's `params` and `blobs`, if it believes that we have
  // them. They come once it sees from a Status that we do not.
  if (!plan || (wanted.blobs.empty() && fault == nullptr)) return;
  Worker& worker =
      workers_.emplace(wanted.worker, WorkerEntry{Worker{wanted, plan}}).first->second.worker;
  if (wanted.preempted == true) worker.give_back();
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

void Reconciler::retire() {
  retiring_ = true;
  next_reservation_at_ = {};
  request_status(Urgency::at_once);
}

void Reconciler::fail_largest_worker(TrialError error) {
  Worker* largest = nullptr;
  for (auto& [id, entry] : workers_) {
    Worker& worker = entry.worker;
    if (worker.phase() != Worker::Phase::running || worker.memory() == 0) continue;
    if (largest == nullptr || worker.memory() > largest->memory()) largest = &worker;
  }
  if (largest != nullptr) largest->on_fault(std::move(error));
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
  if (!finished_ && workers_.empty() && (leaving_ || draining_ || retiring_ || idle_too_long))
    leave();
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
    const bool takes_work = !leaving_ && !retiring_;
    const bool may_wait = worker.wanted().queued && takes_work && !draining_;
    if (may_wait && queue_blocked) continue;
    if (auto started = takes_work ? allocator_->reserve(worker.wanted()) : std::nullopt) {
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

bool Reconciler::has_long_queue() const {
  const auto queued = std::ranges::count_if(workers_, [](const auto& entry) {
    return entry.second.worker.phase() == Worker::Phase::queued;
  });
  return queued > kLongQueuePerCore * std::ssize(inventory_.capacity.cpus);
}

bool Reconciler::status_due(Seconds now) {
  const bool queue_is_long = has_long_queue();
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
                .leaving = leaving_ || retiring_,
                .draining = draining_,
                .note = allocator_->note(),
                .cpu_share = allocator_->cpu_share()};
  add_workers_to(status);
  for (const auto& [id, plan] : plans_) status.plans.push_back(id);
  add_stacks_to(status);
  return status;
}

void Reconciler::add_workers_to(Status& status) {
  // Workers take turns at being first, so that those with many records keep no other from its own.
  std::size_t bytes_left = kMaxRecordBytesPerStatus;
  auto entry = workers_.lower_bound(std::exchange(first_to_write_, {}));
  for (std::size_t count = 0; count < workers_.size(); ++count, ++entry) {
    if (entry == workers_.end()) entry = workers_.begin();
    Worker& worker = entry->second.worker;
    HeldWorker& listed = status.held.emplace_back(HeldWorker{entry->first});
    if (worker.abandoned()) continue;
    if (bytes_left == 0 && first_to_write_.text.empty()) first_to_write_ = entry->first;
    worker.records().write(listed, bytes_left);
  }
}

void Reconciler::add_stacks_to(Status& status) const {
  // The rest follow once the broker has these, and no longer asks for them.
  std::size_t bytes = 0;
  for (const auto& [request, inquiry] : stacks_) {
    if (!inquiry.text || bytes > kMaxStackBytesPerStatus) continue;
    status.stacks.push_back({request, *inquiry.text});
    bytes += inquiry.text->size();
  }
}

Seconds Reconciler::poll_timeout() const {
  if (status_urgency_ != Urgency::none) return kStatusDelay;
  return workers_.empty() ? kIdleTick : kBusyTick;
}

}  // namespace tunemq::agent
