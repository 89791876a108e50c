/// The broker's turn: read messages, decide, commit, and only then send. While one commit is in
/// flight, later turns read and decide, and what they record goes into the next one.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/request_handler.hpp"
#include "broker/sampler_pool.hpp"
#include "broker/store.hpp"

namespace tunemq::broker {

/// What a turn leaves to be done outside. All that it rests on is committed.
struct Effects {
  std::vector<Message> messages;
  bool dispatched = false;  ///< Some assignment changed.
  Seconds decided{};        ///< The monotonic time of the turn.
  Outbox committed;
  /// When blobs under `shared/` may have lost their last user: those that are still in use.
  std::optional<std::set<std::string>> shared_in_use;
};

/// A broker for as long as it holds one epoch. It has no socket and no clock, so a simulation can
/// drive it as the server does.
class Leader {
 public:
  struct Setup {
    Settings settings;
    std::int64_t seed = 0;  ///< For ids; it must differ from epoch to epoch.
    std::unique_ptr<SamplerPool> samplers;
  };

  /// Starts to replay the unfinished experiments. Agents are not heard until that is done.
  static Result<std::unique_ptr<Leader>> take_over(Journal& journal, const Lease& lease,
                                                   const ServerInfo& info, Setup setup, Now now);

  /// Reads a batch, decides and applies, and starts a commit unless one is in flight. After a
  /// failure of this or the next method, drop this leader: acquire the lease again, and take over.
  Result<> turn(Now now, std::vector<Message> inbox);
  /// Says what to send and do, once the commit that it rests on has landed. Never waits. Call it
  /// before and after each turn.
  Result<std::optional<Effects>> take_effects();

  /// The monotonic time by which it wants another turn, even with no input.
  [[nodiscard]] Seconds next_turn() const;
  [[nodiscard]] const Lease& lease() const { return store_.lease(); }
  [[nodiscard]] const State& state() const { return state_; }

 private:
  Leader(Journal& journal, const Lease& lease, const ServerInfo& info, Setup setup);

  Result<> receive(Message message);
  /// Logs a message that was refused, and shows it to users for a while.
  void warn_of_peer(const std::string& warning);
  void decide();
  Result<> do_long_work();
  Result<> start_commit();
  void update_health();
  void send_assignments(Effects& effects);

  const ServerInfo& info_;
  State state_;
  Store store_;
  RequestHandler requests_;
  std::unique_ptr<SamplerPool> samplers_;
  std::vector<Message> refusals_;
  std::vector<SamplerPool::Answer> answers_;  ///< Collected, and left for the next turn.
  std::optional<Seconds> last_commit_;
  std::optional<Effects> held_;  ///< Those of the latest turn that tried to commit.
  bool in_flight_ = false;       ///< `held_` waits for the store.
  bool has_work_ = true;         ///< The next turn has something to do even without input.
  /// The latest warning about a peer, and when it was given.
  std::optional<std::pair<std::string, Seconds>> peer_warning_;
};

}  // namespace tunemq::broker
