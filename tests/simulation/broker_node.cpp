#include "tests/simulation/broker_node.hpp"

namespace tunemq::simulation {
namespace {

constexpr Seconds kAgentTimeout{4};

/// Answers late, as samplers on other threads do.
class SlowPool final : public broker::SamplerPool {
 public:
  explicit SlowPool(World& world) : world_(world) {}

  void submit(broker::SampleRequest request) override {
    if (request.plan.learns) busy_until_ = world_.within(0.3);
    samplers_->submit(std::move(request));
  }
  void submit(broker::AnalysisRequest request) override {
    // Fitting a model for each seed would take most of the time, and decides nothing but this.
    search::Advice advice;
    for (const search::Observation& seen : request.history) {
      if (seen.outcome == search::Outcome::completed && !seen.confirms && advice.leaders.size() < 2)
        advice.leaders.push_back(seen.number);
    }
    busy_until_ = world_.within(0.3);
    analyses_.emplace_back(broker::AnalysisAnswer{request.experiment, request.results_seq, advice});
  }
  std::vector<Answer> collect() override {
    if (world_.now() < busy_until_) return {};
    std::vector<Answer> answers = samplers_->collect();
    std::ranges::move(std::exchange(analyses_, {}), std::back_inserter(answers));
    return answers;
  }
  void dispose(std::shared_ptr<const broker::LoadedExperiment> /*experiment*/) override {}
  void forget(const ExperimentId& experiment) override { samplers_->forget(experiment); }

 private:
  World& world_;
  std::unique_ptr<broker::SamplerPool> samplers_ =
      broker::make_inline_pool([](const std::string& key, std::int64_t offset, std::int64_t size) {
        return Result<std::string>(items_blob(std::stoll(key)).substr(offset, size));
      });
  std::vector<Answer> analyses_;
  Seconds busy_until_{};
};

void corrupt_reports(broker::Commit& commit) {
  for (auto& [id, append] : commit.appends) {
    for (std::string& bytes : append.entries) {
      event::Entry entry = *event::read_entry(bytes);
      if (auto* reported = std::get_if<event::TrialReported>(&entry.change)) {
        reported->record.report.metrics["loss"] += 1;
        bytes = event::write_entry(entry);
      }
    }
  }
}

}  // namespace

Result<> FaultyJournal::start_commit(const broker::Lease& lease, const broker::Commit& commit) {
  answered_at_ = world_.chance(0.2) ? world_.within(0.3) : Seconds{};
  if (!world_.fault(0.03)) {
    answer_ = land(lease, commit);
    return {};
  }
  const std::int64_t fate = world_.between(0, 2);
  if (fate == 1) static_cast<void>(land(lease, commit));
  if (fate == 2) late_.emplace(world_.within(1), std::pair(lease, commit));
  answer_ = Failure{FailureCode::unreachable, "the commit timed out"};
  if (world_.plant == Plant::send_before_commit) answer_ = lease;
  return {};
}

void FaultyJournal::deliver_late() {
  while (!late_.empty() && late_.begin()->first <= world_.now()) {
    auto [lease, commit] = std::move(late_.extract(late_.begin()).mapped());
    static_cast<void>(land(lease, std::move(commit)));
  }
}

Result<broker::Lease> FaultyJournal::land(broker::Lease lease, broker::Commit commit) {
  const std::int64_t epoch = lease.epoch;
  if (world_.plant == Plant::unfenced_commit) lease.epoch = world_.store.lease.epoch;
  if (world_.plant == Plant::lossy_journal) corrupt_reports(commit);
  Result<broker::Lease> result = write(lease, commit);
  if (result) checker_.on_commit(epoch, commit);
  return result;
}

void BrokerNode::step() {
  journal_.deliver_late();
  if (world_.faulty && world_.now() < away_until_) return;
  if (world_.fault(0.004)) {
    // A frozen one wakes up believing that it leads, when a standby may have taken over.
    if (world_.chance(0.5)) leader_.reset();
    away_until_ = world_.within(9);
    return;
  }
  if (world_.fault(0.003)) world_.partition(name_, world_.within(6));

  const broker::Now now{world_.now(), world_.now()};
  if (!leader_) try_to_lead(now);
  std::vector<broker::Message> inbox;
  for (Packet& packet : world_.receive(name_)) {
    inbox.push_back({std::move(packet.from), std::move(packet.frame)});
  }
  if (leader_ && !(act_if_committed() && take_turn(now, std::move(inbox)) && act_if_committed()))
    leader_.reset();
}

bool BrokerNode::take_turn(broker::Now now, std::vector<broker::Message> inbox) {
  if (inbox.empty() && now.monotonic < leader_->next_turn()) return true;
  const auto work_before = checker_.work_done(*leader_);
  const std::int64_t messages = std::ssize(inbox);
  if (!leader_->turn(now, std::move(inbox))) return false;
  checker_.check_turn_is_bounded(*leader_, work_before, messages);
  return true;
}

bool BrokerNode::act_if_committed() {
  const auto taken = leader_->take_effects();
  if (!taken || !*taken) return static_cast<bool>(taken);
  const std::optional<broker::Effects>& effects = *taken;
  for (const std::string& key : effects->committed.released_blobs) world_.blobs.erase(key);
  for (const ExperimentId& id : effects->committed.deleted) {
    std::erase_if(world_.blobs,
                  [&](const std::string& key) { return key.starts_with(broker::blobs_of(id)); });
  }
  checker_.on_turn(*leader_, *effects);
  for (const broker::Message& message : effects->messages) {
    world_.send(name_, message.peer, message.frame);
  }
  return true;
}

void BrokerNode::try_to_lead(broker::Now now) {
  const std::optional<broker::Lease> lease = *journal_.acquire({name_, "store"});
  if (!lease) return;
  broker::Leader::Setup setup{
      {kAgentTimeout, world_.plant == Plant::unsliced_work ? 1000 : world_.slice},
      world_.between(0, 1 << 30),
      std::make_unique<SlowPool>(world_)};
  auto leader = broker::Leader::take_over(journal_, *lease, info_, std::move(setup), now);
  if (leader) leader_ = *std::move(leader);
}

}  // namespace tunemq::simulation
