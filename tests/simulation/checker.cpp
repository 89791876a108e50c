#include "tests/simulation/checker.hpp"

#include <cmath>

#include "broker/core/queries/status.hpp"
#include "schemas/codec/json.hpp"
#include "tests/support/replay.hpp"

namespace tunemq::simulation {

using broker::Experiment;
using broker::Trial;

namespace {

/// The name of its experiment, and its number.
using FinishedTrial = std::pair<std::string, TrialNumber>;

std::multiset<FinishedTrial> finished_trials_in(const std::vector<broker::FeedRecord>& feed) {
  std::multiset<FinishedTrial> trials;
  for (const broker::FeedRecord& record : feed) {
    const Map fields = parse_json(record.json)->as<Map>();

    if (fields.at("type") != "trial_finished") continue;
    trials.emplace(record.experiment, fields.at("trial").as<Map>().at("trial").as<std::int64_t>());
  }
  return trials;
}

void check_items(const Experiment& experiment) {
  if (!experiment.submission.items) return;
  std::set<std::string> items;
  for (const Trial& trial : experiment.trials) {
    require(trial.origin || items.insert(trial.params.at("f").as<std::string>()).second,
            "13: an item has two jobs");
  }
  require(experiment.state != ExperimentState::completed || experiment.spec->trials.count ||
              experiment.extra_sets > 0 || std::ssize(items) >= experiment.submission.items->count,
          "13: an item has no job");
}

}  // namespace

double true_loss(TrialNumber trial, Step step) {
  return std::sin(static_cast<double>(trial)) + (1 / step.value);
}

void Checker::on_commit(std::int64_t epoch, const broker::Commit& commit) {
  require(epoch == world_.store.lease.epoch, "2: an old epoch appended");
  std::multiset<FinishedTrial> fed = finished_trials_in(commit.feed);
  for (const ExperimentId& id : commit.deleted) forget(id);
  for (const auto& [id, append] : commit.appends) {
    std::vector<std::string>& entries = provisional_[id];
    if (append.after == 0) entries.clear();
    std::ranges::copy(append.entries, std::back_inserter(entries));
    if (append.provisional) continue;
    Experiment& experiment = committed_[id];
    for (const std::string& bytes : std::exchange(entries, {})) {
      const event::Entry entry = *event::read_entry(bytes);
      require(entry.seq == experiment.seq + 1, "2: a journal has a gap");
      count(experiment, entry.change);
      require(static_cast<bool>(apply(experiment, entry)), "3: an event does not replay");
      check_limits(experiment, entry.change);
      const auto* finished = std::get_if<event::TrialFinished>(&entry.change);
      if (finished != nullptr && entry.seq > exported_[id]) {
        require(!fed.extract({experiment.name, finished->trial}).empty(),
                "a result is missing from the feed");
      }
    }
  }
  // The last results of an experiment that is deleted go to the feed alone.
  require(fed.empty() || !commit.deleted.empty(), "a result is doubled in the feed");
  if (commit.appends.empty()) return;
  check_reservations();
  check_blobs();
}

void Checker::forget(const ExperimentId& experiment) {
  committed_.erase(experiment);
  std::erase_if(tallies_, [&](const auto& entry) { return entry.first.first == experiment; });
  for (const auto& [worker, trial] : workers_) {
    if (trial.first == experiment) deleted_workers_.insert(worker);
  }
  std::erase_if(workers_, [&](const auto& entry) { return entry.second.first == experiment; });
}

void Checker::count(const Experiment& experiment, const event::Change& change) {
  const auto trial = event::trial_of(change);
  if (!trial) return;
  Tally& tally = tallies_[{experiment.id, *trial}];
  if (const auto* placed = std::get_if<event::AttemptPlaced>(&change)) {
    require(++tally.attempts_open == 1 && tally.outcomes == 0, "4: an attempt too many");
    require(tally.own_errors <= experiment.spec->retries && tally.losses <= kLostAgentRetries,
            "8: a retry too many");
    tally.last_report.reset();
    urgent_attempts_ += experiment.spec->preempt ? 1 : 0;
    for (const auto& worker : placed->workers) workers_[worker.worker] = {experiment.id, *trial};
  } else if (const auto* ended = std::get_if<event::AttemptEnded>(&change)) {
    --tally.attempts_open;
    if (ended->error && !ended->excused)
      ++(ended->error->kind == ErrorKind::lost ? tally.losses : tally.own_errors);
  } else if (const auto* reported = std::get_if<event::TrialReported>(&change)) {
    const Step step = reported->record.report.step;
    require(!tally.last_report || step.value == tally.last_report->value + 1,
            "5: a record was applied twice, or skipped");
    tally.last_report = step;
  } else if (const auto* asked = std::get_if<event::TrialAsked>(&change)) {
    const Value* before = tally.answers.find(asked->record.name);
    require(before == nullptr || *before == asked->record.value,
            "11: a trial got another value when it asked again");
    tally.answers.set(asked->record.name, asked->record.value);
  } else if (const auto* preempted = std::get_if<event::TrialPreempted>(&change)) {
    check_preemption(experiment, *preempted);
  } else if (std::holds_alternative<event::TrialJudged>(change)) {
    require(
        tally.judged_at.insert(*tally.last_report).second || *trial < experiment.first_of_policy,
        "5: a rung was entered twice");
  } else if (std::holds_alternative<event::TrialFinished>(change)) {
    require(++tally.outcomes == 1 && tally.attempts_open == 0, "4: an outcome too many");
  } else if (std::holds_alternative<event::TrialReopened>(change)) {
    const bool failed = experiment.trial(*trial).state == TrialState::failed &&
                        experiment.agents.suspects().empty() &&
                        !experiment.owed_a_turn.contains(*trial);
    tally = {.judged_at = tally.judged_at,
             .retries_by_user = tally.retries_by_user + (failed ? 1 : 0),
             .preemptions = tally.preemptions,
             .answers = tally.answers};
    require(tally.retries_by_user <= 1, "4: one request ran a failed trial again twice");
  }
}

void Checker::check_preemption(const Experiment& victim, const event::TrialPreempted& preempted) {
  require(!victim.spec->preempt, "12: a trial of equal priority was preempted");
  // Each preemption leads to an urgent attempt, unless a fault or a user comes between.
  constexpr std::int64_t kInVain = 3;
  require(++tallies_[{victim.id, preempted.trial}].preemptions <= urgent_attempts_ + kInVain,
          "12: a trial is preempted again and again for nothing");
}

Checker::WorkDone Checker::work_done(const broker::Leader& leader) {
  WorkDone counts;
  for (const auto& [id, experiment] : leader.state().loaded) {
    counts[id].running = std::ssize(experiment.running);
    counts[id].cancelled = std::ranges::count_if(experiment.trials, [](const Trial& trial) {
      return trial.state == TrialState::cancelled && trial.origin == Origin::added &&
             trial.attempts.empty();
    });
  }
  return counts;
}

void Checker::check_turn_is_bounded(const broker::Leader& leader, const WorkDone& before,
                                    std::int64_t messages) const {
  // A slice for the turn, one for a rule that ends the experiment, one for a request that waited,
  // and one for each message. Trials that are lined up on agents are all taken back at once.
  for (const auto& [id, after] : work_done(leader)) {
    require(!before.contains(id) || std::abs(after.cancelled - before.at(id).cancelled) <=
                                        before.at(id).running + (world_.slice * (3 + messages)),
            "10: one turn's work grew with the size of an experiment");
  }
}

void Checker::check_limits(const Experiment& experiment, const event::Change& change) {
  // An update may lower a limit below what is there, so each is checked when more is added.
  const Spec& spec = *experiment.spec;
  if (const auto* created = std::get_if<event::TrialCreated>(&change)) {
    require(
        created->origin || experiment.searched_sets() <= spec.trials.count.value_or(kDefaultTrials),
        "8: a trial too many");
  } else if (std::holds_alternative<event::AttemptPlaced>(change)) {
    require(!spec.concurrency || std::ssize(experiment.running) <= *spec.concurrency,
            "8: concurrency is exceeded");
  }
}

void Checker::check_reservations() const {
  std::map<AgentId, Demand> used;
  for (const auto& [id, experiment] : committed_) {
    for (const TrialNumber number : experiment.running) {
      const Trial& trial = experiment.trial(number);
      for (const broker::Worker& worker : trial.attempts.back().workers) {
        if (worker.ending || trial.live->queued) continue;
        Demand& sum = used.try_emplace(worker.placed.agent_id, Amount{}).first->second;
        sum.cpus += trial.live->demand.cpus;
        require(sum.cpus <= total(capacities_.at(worker.placed.agent_id).cpus),
                "6: the broker gave out more cores than an agent has");
      }
    }
  }
}

void Checker::check_blobs() const {
  for (const auto& [id, experiment] : committed_) {
    for (const Trial& trial : experiment.trials) {
      for (const Checkpoint& checkpoint : trial.checkpoints) {
        require(world_.blobs.contains(checkpoint.blob.key), "7: a referenced blob is missing");
      }
    }
  }
}

void Checker::check_assignment(const Assignment& assignment) const {
  for (const WantedWorker& wanted : assignment.workers) {
    const auto place = workers_.find(wanted.worker);
    if (place == workers_.end() && deleted_workers_.contains(wanted.worker)) continue;
    require(place != workers_.end(), "1: an uncommitted attempt was sent");
    const Trial& trial = committed_.at(place->second.first).trial(place->second.second);
    if (trial.attempts.empty()) continue;
    for (const broker::Worker& worker : trial.attempts.back().workers) {
      require(worker.placed.worker != wanted.worker || worker.acknowledged >= wanted.acknowledged,
              "1: an uncommitted record was acknowledged");
    }
  }
}

void Checker::on_turn(const broker::Leader& leader, const broker::Effects& effects) {
  for (const broker::FeedRecord& record : effects.committed.feed) {
    require(record.id <= std::ssize(world_.store.feed) &&
                world_.store.feed.at(static_cast<std::size_t>(record.id - 1)).json == record.json,
            "1: an uncommitted result was published");
  }
  if (!effects.committed.released_blobs.empty()) check_blobs();
  if (effects.dispatched) {
    for (const broker::Message& message : effects.messages) {
      const Envelope envelope = *open_envelope(message.frame);
      if (envelope.type == Assignment::kType) check_assignment(*read_assignment(envelope));
    }
  }

  const broker::Lease& stands = world_.store.lease;
  if (leader.lease().epoch != stands.epoch || commits_compared_ == stands.commits ||
      !leader.state().outbox.appends.empty())
    return;
  commits_compared_ = stands.commits;
  for (const auto& [id, live] : leader.state().loaded) {
    require(committed_.contains(id) && committed_.at(id).seq == live.seq,
            "1: the leader is ahead of the journal");
    for (const Trial& trial : live.trials) {
      const Trial& stored = committed_.at(id).trial(trial.number);
      require(trial.state == stored.state && trial.score == stored.score &&
                  trial.attempts.size() == stored.attempts.size() &&
                  trial.reports.size() == stored.reports.size(),
              "3: replay differs from the live state");
      require(is_finished(trial.state) || trial.live ||
                  !live_record(leader.state(), live, trial).reason.value_or("").empty(),
              "9: a trial waits for no stated reason");
    }
  }
}

void Checker::on_submitted(const ExperimentId& experiment) const {
  require(committed_.contains(experiment), "1: an uncommitted experiment was acknowledged");
}

bool Checker::all_ended(std::size_t experiments) const {
  require(committed_.size() <= experiments, "a repeated submit made a second experiment");
  return std::ranges::all_of(committed_,
                             [](const auto& one) { return is_finished(one.second.state); });
}

void Checker::check_results(const broker::Leader& leader) const {
  for (const broker::FeedRecord& record : world_.store.feed) {
    require(parse_json(record.json)->as<Map>().at("id") == Value(record.id),
            "the feed's ids have a gap");
  }
  for (const auto& [id, experiment] : committed_) {
    const auto live = leader.state().loaded.find(id);
    check_items(experiment);
    require(live == leader.state().loaded.end() || live->second.seq != experiment.seq ||
                observable_state(live->second) == observable_state(experiment),
            "3: replay differs from the live state");
    for (const Trial& trial : experiment.trials) {
      require(tallies_.at({id, trial.number}).outcomes == 1, "4: a trial has no outcome");

      require(trial.state != TrialState::completed || !trial.score ||
                  !trial.extras().schedule.empty() ||
                  trial.score == true_loss(trial.number, *trial.step()),
              "a trial has another's score");
    }
  }
}

}  // namespace tunemq::simulation
