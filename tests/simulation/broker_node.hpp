#pragma once

#include "tests/simulation/checker.hpp"

namespace tunemq::simulation {

/// A connection to the store on which commits fail, lose their reply, or land late.
class FaultyJournal final : public broker::MemoryJournal {
 public:
  FaultyJournal(World& world, Checker& checker)
      : MemoryJournal(world.store), world_(world), checker_(checker) {}

  Result<> start_commit(const broker::Lease& lease, const broker::Commit& commit) override;
  /// An answer may take a while, so that turns overlap with a commit.
  [[nodiscard]] bool commit_answered() override { return world_.now() >= answered_at_; }
  /// Delivers the commits that were held up and are due.
  void deliver_late();

 private:
  Result<broker::Lease> land(broker::Lease lease, broker::Commit commit);

  World& world_;
  Checker& checker_;
  std::multimap<Seconds, std::pair<broker::Lease, broker::Commit>> late_;
  Seconds answered_at_{};
};

/// A broker process around the real Leader. It crashes and freezes.
class BrokerNode {
 public:
  BrokerNode(World& world, Checker& checker, std::string name)
      : world_(world), checker_(checker), name_(std::move(name)), journal_(world, checker) {}

  void step();
  /// If it believes that it leads.
  [[nodiscard]] const broker::Leader* leader() const { return leader_.get(); }

 private:
  void try_to_lead(broker::Now now);
  /// Each says whether it still leads.
  bool take_turn(broker::Now now, std::vector<broker::Message> inbox);
  bool act_if_committed();

  World& world_;
  Checker& checker_;
  std::string name_;
  FaultyJournal journal_;
  broker::ServerInfo info_;
  std::unique_ptr<broker::Leader> leader_;
  Seconds away_until_{};
};

}  // namespace tunemq::simulation
