#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/broker_link.hpp"
#include "agent/core/actions.hpp"
#include "agent/host/resource_pool.hpp"

namespace tunemq::agent {

/// What a worker has of this host.
struct WorkerReservation {
  Reservation reservation;
  std::string attempt;  ///< Names the attempt that it is a worker of.
  std::int64_t local_rank = 0;
  std::optional<Rendezvous> rendezvous;  ///< Of rank 0.
};

/// The core's Room, on this host's cores and devices.
class Reservations final : public Room {
 public:
  /// Without `advertise`, other workers are told the address from which `link` reaches its broker.
  Reservations(ResourcePool pool, const BrokerLink& link, std::optional<std::string> advertise)
      : pool_(std::move(pool)), link_(&link), advertise_(std::move(advertise)) {}

  std::optional<WorkerStarted> reserve(const WantedWorker& wanted) override;
  void release(const WorkerId& worker) override { by_worker_.erase(worker); }
  Capacity free() override;
  std::optional<std::string> note() override;

  /// Offers nothing for a while, since this machine has failed a trial, as with a full disk. It
  /// would otherwise use up every trial's attempts in a moment.
  void suspend(const std::string& reason);

  [[nodiscard]] const WorkerReservation& reservation_of(const WorkerId& worker) const {
    return by_worker_.at(worker);
  }
  [[nodiscard]] const Host& host() const { return pool_.host(); }

 private:
  [[nodiscard]] bool suspended() const;

  ResourcePool pool_;
  const BrokerLink* link_;
  std::optional<std::string> advertise_;
  std::map<WorkerId, WorkerReservation> by_worker_;
  Seconds suspended_until_{};
  std::string suspension_reason_;
};

}  // namespace tunemq::agent
