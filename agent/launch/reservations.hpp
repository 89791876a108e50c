/// Gives the core's workers their share of this host, and decides when the agent takes no more.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/broker_link.hpp"
#include "agent/core/actions.hpp"
#include "agent/host/resource_pool.hpp"

namespace tunemq::agent {

/// What a worker has of this host.
struct WorkerReservation {
  Reservation reservation;
  // The rest is for an attempt with several workers.
  std::string attempt;  ///< The same for all workers of the attempt.
  /// Its place among the attempt's workers on this agent. One with devices counts as alone here,
  /// since programs take the local rank for the index of their device, and it sees only its own.
  std::int64_t local_rank = 0;
  std::int64_t local_world_size = 1;
  std::optional<Rendezvous> rendezvous;   ///< Only rank 0 has it.
  std::optional<std::string> shared_gpu;  ///< A GPU that another of these workers has too.
};

class Reservations final : public ResourceAllocator {
 public:
  /// Without `advertise`, other workers are told the address from which `link` reaches its broker.
  /// `max_workers` is how many the agent has file descriptors for.
  Reservations(ResourcePool pool, const BrokerLink& link, std::optional<std::string> advertise,
               std::size_t max_workers)
      : pool_(std::move(pool)),
        link_(&link),
        advertise_(std::move(advertise)),
        max_workers_(max_workers) {}
  /// For `tunemq try`, which has no broker and runs all workers on this host.
  explicit Reservations(ResourcePool pool)
      : pool_(std::move(pool)), link_(nullptr), advertise_("127.0.0.1"), max_workers_(SIZE_MAX) {}

  std::optional<WorkerStarted> reserve(const WantedWorker& wanted) override;
  void release(const WorkerId& worker) override { by_worker_.erase(worker); }
  Capacity free() override;
  std::optional<std::string> note() override;
  std::optional<CpuShare> cpu_share() override;

  /// Offers nothing for a while if the error is the machine's fault, as with a full disk. The agent
  /// would otherwise use up every trial's attempts in a moment.
  void suspend_if_machine_failed(const TrialError& error);
  /// Offers nothing while the program that the agent serves is stopped, as by Ctrl-Z.
  void set_owner_stopped(bool stopped) { owner_stopped_ = stopped; }

  [[nodiscard]] const WorkerReservation& reservation_of(const WorkerId& worker) const {
    return by_worker_.at(worker);
  }
  [[nodiscard]] const Host& host() const { return pool_.host(); }

 private:
  /// Why the agent takes no trials at the moment, whatever is free.
  [[nodiscard]] std::optional<std::string> reason_to_refuse() const;
  [[nodiscard]] std::optional<WorkerReservation> reserve_one_of_several(const WantedWorker& wanted);

  ResourcePool pool_;
  const BrokerLink* link_;
  std::optional<std::string> advertise_;
  std::size_t max_workers_;
  bool warned_of_max_workers_ = false;
  bool owner_stopped_ = false;
  std::map<WorkerId, WorkerReservation> by_worker_;
  Seconds suspended_until_{};
  std::string suspension_reason_;
};

}  // namespace tunemq::agent
