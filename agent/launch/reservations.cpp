#include "agent/launch/reservations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agent/core/output/text.hpp"
#include "agent/launch/rendezvous.hpp"
#include "io/clock.hpp"
#include "io/log.hpp"

namespace tunemq::agent {
namespace {

constexpr Seconds kSuspension{5};

std::string describe_worker_limit(std::size_t max_workers) {
  return fmt::format(
      "the limit on open files lets this agent run only {} at once; raise it with `ulimit -n`",
      max_workers);
}

}  // namespace

std::optional<WorkerStarted> Reservations::reserve(const WantedWorker& wanted) {
  if (by_worker_.size() >= max_workers_ && !std::exchange(warned_of_max_workers_, true)) {
    io::log_warning("trials have to wait, as " + describe_worker_limit(max_workers_));
  }
  if (reason_to_refuse()) return std::nullopt;
  std::optional<WorkerReservation> reserved;
  if (wanted.world_size > 1) {
    reserved = reserve_one_of_several(wanted);
  } else if (auto reservation = pool_.reserve(wanted.demand)) {
    reserved = WorkerReservation{*std::move(reservation)};
  }
  if (!reserved) return std::nullopt;
  WorkerStarted started{reserved->reservation.confinement().placement, reserved->rendezvous};
  by_worker_.emplace(wanted.worker, *std::move(reserved));
  return started;
}

std::optional<WorkerReservation> Reservations::reserve_one_of_several(const WantedWorker& wanted) {
  const std::string attempt = fmt::format("{} {} {}", wanted.plan, wanted.trial, wanted.attempt);
  std::vector<WorkerReservation*> siblings;
  Placement taken;
  for (auto& [id, other] : by_worker_) {
    if (other.attempt != attempt) continue;
    siblings.push_back(&other);
    const Placement& theirs = other.reservation.confinement().placement;
    taken.gpus.insert(taken.gpus.end(), theirs.gpus.begin(), theirs.gpus.end());
    taken.xpus.insert(taken.xpus.end(), theirs.xpus.begin(), theirs.xpus.end());
  }
  // NCCL refuses two ranks on one GPU. Gloo does not, so they share one if no other is free.
  auto reservation = pool_.reserve(wanted.demand, /*avoided=*/taken);
  if (!reservation) reservation = pool_.reserve(wanted.demand);
  if (!reservation) return std::nullopt;

  WorkerReservation reserved{*std::move(reservation), attempt};
  const Placement& placement = reserved.reservation.confinement().placement;
  const auto shared = std::ranges::find_first_of(placement.gpus, taken.gpus);
  if (shared != placement.gpus.end()) reserved.shared_gpu = *shared;
  // The core reserves for all workers of an assignment before it starts any of them.
  if (placement.gpus.empty() && placement.xpus.empty()) {
    reserved.local_rank = std::ssize(siblings);
    reserved.local_world_size = reserved.local_rank + 1;
  }
  for (WorkerReservation* sibling : siblings) {
    sibling->local_world_size = reserved.local_world_size;
    if (reserved.shared_gpu) sibling->shared_gpu = reserved.shared_gpu;
  }
  if (wanted.rank == 0)
    reserved.rendezvous = choose_rendezvous(advertise_, link_ != nullptr ? link_->address() : "");
  return reserved;
}

Capacity Reservations::free() {
  Capacity free = pool_.free();
  if (reason_to_refuse()) std::ranges::fill(free.cpus, Amount{});
  return free;
}

std::optional<std::string> Reservations::note() {
  constexpr std::size_t kMaxNoteBytes = 1000;
  const auto reason = link_ != nullptr && link_->fault() ? link_->fault() : reason_to_refuse();
  return reason ? printable("takes no trials for now: " + *reason, kMaxNoteBytes) : pool_.note();
}

std::optional<CpuShare> Reservations::cpu_share() {
  std::optional<CpuShare> share = pool_.cpu_share();
  if (share && reason_to_refuse()) std::ranges::fill(share->free, Amount{});
  return share;
}

void Reservations::suspend_if_machine_failed(const TrialError& error) {
  if (error.kind != ErrorKind::lost) return;
  const Seconds now = io::monotonic_time();
  if (now >= suspended_until_) io::log_warning(error.message);
  suspended_until_ = now + kSuspension;
  suspension_reason_ = error.message;
}

std::optional<std::string> Reservations::reason_to_refuse() const {
  if (owner_stopped_) return "the program that started it is stopped, as by Ctrl-Z";
  if (io::monotonic_time() < suspended_until_) return suspension_reason_;
  if (by_worker_.size() >= max_workers_) return describe_worker_limit(max_workers_);
  return std::nullopt;
}

}  // namespace tunemq::agent
