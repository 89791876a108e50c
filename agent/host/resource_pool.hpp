/// Hands out an agent's resources, and claims its cores and devices against other agents on the
/// same host. For one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/host.hpp"
#include "schemas/base/result.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// The settings that keep a worker to its reserved cores and devices. Apply them all before exec.
struct Confinement {
  Placement placement;            ///< `cores` is the affinity mask: sorted, with no repeats.
  Variables set;                  ///< Thread pools and device visibility.
  std::vector<std::string> drop;  ///< Inherited variables that would defeat the reservation.
};

/// Frees what it holds when it is destroyed, so keep it until the process tree is gone.
class Reservation {
 public:
  struct Holding;
  explicit Reservation(std::unique_ptr<Holding> holding);
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  [[nodiscard]] const Confinement& confinement() const;

 private:
  std::unique_ptr<Holding> holding_;
};

/// The folder in which the agents of one host record their claims.
struct HostFolder {
  std::string path = "/tmp/tunemq-host";  ///< Not under $TMPDIR, which differs between users.
  bool stated = false;                    ///< The path comes from TUNEMQ_HOST_DIR.
  /// How long freed cores are left to an agent that waits for its share. It spans two heartbeats.
  Seconds yield_time{2.5};

  static HostFolder from_environment();
};

class ResourcePool {
 public:
  /// Fails if a stated folder cannot be used. If the default one cannot, the pool works alone and
  /// adds a warning to its host.
  static Result<ResourcePool> open(Host host,
                                   const HostFolder& folder = HostFolder::from_environment());

  [[nodiscard]] const Host& host() const;

  /// Returns nothing if the demand does not fit now. With no other agent on the host, it fits
  /// exactly when take(), which the broker uses too, says so. Devices in `avoided` count as taken.
  [[nodiscard]] std::optional<Reservation> reserve(const Demand& demand,
                                                   const Placement& avoided = {});

  /// What is free now, for the agent's Status. Nothing signals that another agent has released
  /// something, so call this at each heartbeat, and more often while note() returns a message. It
  /// takes microseconds.
  [[nodiscard]] Capacity free();
  /// A message for the user if, at the last free(), other agents held every core, every GPU or
  /// every XPU.
  [[nodiscard]] std::optional<std::string> note() const;

  /// Counts this agent among those that offer its cores, unless the user has stated its CPUs.
  void join_hosts_agents();
  /// Its part of the cores at the last free(), if it has joined other agents.
  [[nodiscard]] std::optional<CpuShare> cpu_share();

  struct State;

 private:
  explicit ResourcePool(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;  ///< Shared with reservations, which may outlive the pool.
};

}  // namespace tunemq::agent
