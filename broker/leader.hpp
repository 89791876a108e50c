/// The broker's turn: read messages, decide, commit, and only then send.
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

  /// Replays the unfinished experiments.
  static Result<std::unique_ptr<Leader>> take_over(Journal& journal, const Lease& lease,
                                                   const ServerInfo& info, Setup setup, Now now);

  /// Reads a batch, decides and applies, places once, commits, and says what to send. After a
  /// failure, drop this leader: acquire the lease again, and take over anew.
  Result<Effects> turn(Now now, std::vector<Message> inbox);

  /// The monotonic time by which it wants another turn, even with no input.
  [[nodiscard]] Seconds next_turn() const;
  [[nodiscard]] const Lease& lease() const { return store_.lease(); }
  [[nodiscard]] const State& state() const { return state_; }

 private:
  Leader(Journal& journal, const Lease& lease, const ServerInfo& info, Setup setup);

  Result<> receive(Message message);
  void decide();
  Result<> commit(Effects& effects);
  void send_assignments(Effects& effects);

  State state_;
  Store store_;
  RequestHandler requests_;
  std::unique_ptr<SamplerPool> samplers_;
  std::vector<Message> refusals_;
  std::optional<Seconds> last_commit_;
};

}  // namespace tunemq::broker
