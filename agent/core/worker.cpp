#include "agent/core/worker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/core/output/steps.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

Ending ending_after(Verdict verdict) {
  return verdict == Verdict::pause ? Ending::paused : Ending::stopped;
}

Notice overran_budget_notice() {
  return {"overran_budget",
          "It trained on past its pause, and gives no step with its scores, so after a resume its "
          "steps may be counted too low. Print the epoch, or train only up to {budget}."};
}

/// An error may quote a path, a spec or a library, so its text is made fit for a message here.
void make_printable(TrialError& error) {
  constexpr std::size_t kMaxErrorTextBytes = std::size_t{128} << 10U;
  for (std::string* text : {&error.type, &error.message, &error.traceback, &error.log_tail}) {
    *text = printable(*text, kMaxErrorTextBytes);
  }
}

}  // namespace

Worker::Worker(WantedWorker wanted, std::shared_ptr<const ParsedPlan> plan)
    : wanted_(std::move(wanted)), plan_(std::move(plan)), records_({plan_, &plan_->spec}) {}

void Worker::on_launched(Seconds now) {
  const Spec& spec = plan_->spec;
  WatchdogTimers::Limits limits{spec.watchdog, wanted_.demand.memory};
  if (wanted_.rank > 0) limits.times.silence.reset();  // Only rank 0 reports.
  if (spec.sandbox.level == SandboxLevel::strict) limits.tasks = kStrictTasks;
  watchdog_.emplace(limits, now);
}

void Worker::on_output(Seconds now) {
  if (watchdog_) watchdog_->on_output(now);
}

void Worker::on_usage(const TreeUsage& usage, Seconds now) {
  if (watchdog_) watchdog_->on_usage(usage, now);
}

void Worker::on_report(WorkerReported reported, ReportSource source, Seconds now) {
  if (watchdog_) watchdog_->on_report(now);
  const bool from_socket = source != ReportSource::printed;
  if (from_socket) unanswered_ = source;
  if (source == ReportSource::superseded) return;
  uses_socket_ |= from_socket;
  copying_checkpoint_ |= source == ReportSource::checkpoint;
  if (done_ || phase_ == Phase::ended) return;

  const Spec& spec = plan_->spec;
  const Step step = reported.report.step;
  if (auto error = check_step(step)) {
    if (wanted_.rank == 0) fail(*std::move(error));
    return;
  }
  // Reports of other metrics do not count towards the budget: they may come before the score of
  // their step, or count steps on another scale.
  const bool only_a_step = from_socket && reported.report.metrics.empty();
  if (const auto notice = metric_limits_.apply(spec, reported)) add_notice(*notice);
  const bool scored =
      !spec.is_batch() && reported.report.metrics.contains(spec.objectives.front().metric);
  if ((scored || only_a_step) && !check_budget(reported)) return;
  if (reported.done) {
    done_ = true;
    exit_deadline_ = now + grace();
  }
  if (wanted_.rank > 0 || (reported.report.metrics.empty() && !reported.done)) return;

  if (scored && spec.score == ScoreRule::best) track_best_score(reported.report);
  if (scored || reported.last) at_last_step_ = reported.last.value_or(false);
  reported.notices = notices_.take();
  const bool judged = scored && !at_last_step_ && wanted_.run_until && step >= *wanted_.run_until;
  const bool waits = judged && from_socket && !done_ && !reached_budget_at_ && !broker_away_;
  if (waits) verdict_deadline_ = now + kVerdictTimeout;
  const bool awaited = waits || (judged && !records_.has_awaited());
  records_.push(std::move(reported), awaited);
}

std::string Worker::on_request(const TrialRequest& request, bool may_record, Seconds now) {
  on_output(now);
  auto [answer, record, error] = requests_.answer(request, wanted_, may_record);
  if (error) await_exit(Ending::failed, now, std::move(error));
  if (!record || phase_ == Phase::ended) return answer;
  if (std::holds_alternative<WorkerPruned>(*record)) {
    if (done_ || decided_ending_ == Ending::failed || std::exchange(pruned_, true)) return answer;
    await_exit(Ending::stopped, now);
  }
  records_.push(*std::move(record));
  return answer;
}

bool Worker::check_budget(const WorkerReported& reported) {
  const Step step = reported.report.step;
  if (!wanted_.budget || step < *wanted_.budget) return true;
  if (!reached_budget_at_) reached_budget_at_ = step;
  if (!wanted_.pause_at_budget || step <= *reached_budget_at_ || reported.done) return true;
  if (plan_->spec.keep_dir && !reported.numbered) add_notice(overran_budget_notice());
  end(Ending::paused);
  return false;
}

void Worker::track_best_score(const Report& report) {
  const Objective& objective = plan_->spec.objectives.front();
  const double loss = objective.loss(report.metrics.at(objective.metric));
  if (!std::isfinite(loss) || loss >= best_loss_) return;
  best_loss_ = loss;
  best_step_ = report.step;
}

void Worker::on_checkpoint_stored(Checkpoint checkpoint) {
  if (check_step(checkpoint.step)) return;
  records_.push(WorkerCheckpointed{std::move(checkpoint)});
}

void Worker::on_fault(TrialError error) { fail(std::move(error)); }

void Worker::on_error_stated(Seconds now) { await_exit(Ending::failed, now); }

void Worker::on_stored(WorkerEnded ended, std::string stacks, std::string log_tail) {
  ended.ending = done_ ? Ending::exited : decided_ending_.value_or(ended.ending);
  if (ended.ending != Ending::failed) {
    ended.error.reset();
  } else if (error_) {
    if (stacks.empty() && ended.error && error_->kind == ErrorKind::exit) {
      stacks = std::move(ended.error->traceback);  // Such as that of a refused request.
    }
    ended.error = error_;
    ended.error->traceback = std::move(stacks);
    ended.error->log_tail = std::move(log_tail);
  }
  if (ended.error) make_printable(*ended.error);
  phase_ = Phase::ended;
  ended.notices = notices_.take();
  records_.push(std::move(ended), /*awaited=*/true);
}

void Worker::update(const WantedWorker& wanted) {
  wanted_.queued = wanted.queued;
  wanted_.rendezvous = wanted.rendezvous;
  wanted_.run_until = wanted.run_until;
  wanted_.verdict = wanted.verdict;
  if (phase_ == Phase::queued) wanted_.budget = wanted.budget;
  records_.acknowledge(wanted.acknowledged);
  broker_away_ = false;
  if (wanted.preempted == true) interrupt(std::nullopt);
}

void Worker::on_reserved(WorkerStarted started) {
  phase_ = Phase::reserved;
  const bool awaited = started.rendezvous.has_value();
  records_.push(std::move(started), awaited);
}

void Worker::give_back() {
  decided_ending_ = Ending::returned;
  on_stored({});
}

void Worker::abandon() {
  abandoned_ = true;
  end(Ending::stopped);
}

void Worker::interrupt(std::optional<Seconds> max_grace) {
  if (phase_ == Phase::queued) return give_back();
  if (phase_ > Phase::running) return;
  end(Ending::interrupted);
  if (max_grace) grace_wanted_ = std::min(*grace_wanted_, *max_grace);
}

void Worker::end(Ending ending, std::optional<TrialError> error) {
  if (!decided_ending_) {
    decided_ending_ = ending;
    error_ = std::move(error);
  }
  if (!grace_wanted_) grace_wanted_ = grace();
}

void Worker::fail(TrialError error) {
  // A tree that outgrows its limit would go on growing through a grace period.
  if (error.kind == ErrorKind::oom) grace_wanted_ = Seconds{0};
  end(Ending::failed, std::move(error));
}

void Worker::await_exit(Ending ending, Seconds now, std::optional<TrialError> error) {
  if (decided_ending_) return;
  decided_ending_ = ending;
  error_ = std::move(error);
  exit_deadline_ = now + grace();
}

void Worker::advance(Seconds now, Actions& actions) {
  if (phase_ == Phase::reserved) {
    if (plan_->spec_error) fail({ErrorKind::launch, "", *plan_->spec_error});
    if (decided_ending_) return on_stored({});
    if (wanted_.rank > 0 && !wanted_.rendezvous) return;
    phase_ = Phase::running;
    actions.emplace_back(StartWorker{wanted_, plan_});
  }
  if (abandoned_ && phase_ != Phase::queued && !std::exchange(abandon_sent_, true)) {
    actions.emplace_back(AbandonWorker{wanted_.worker});
  }
  if (phase_ != Phase::running) return;

  answer_report(now, actions);
  apply_verdict(now);
  if (exit_deadline_ && now >= *exit_deadline_ && !unanswered_) end(Ending::exited);
  if (auto alarm = watchdog_ ? watchdog_->alarm(now) : std::nullopt) fail(*std::move(alarm));
  if (grace_wanted_ != grace_sent_) {
    const bool explain = !grace_sent_ && error_ && error_->kind != ErrorKind::oom;
    actions.emplace_back(EndWorker{wanted_.worker, *grace_wanted_, explain});
    grace_sent_ = grace_wanted_;
  }
}

Verdict Worker::current_verdict() const {
  if (decided_ending_) {
    const bool resumes =
        !pruned_ && (decided_ending_ == Ending::paused || decided_ending_ == Ending::interrupted);
    return resumes ? Verdict::pause : Verdict::stop;
  }
  if (unanswered_ == ReportSource::superseded) {
    // A pause is left to the source that counts, since a checkpoint may come with its report.
    return wanted_.verdict == Verdict::stop && !at_last_step_ ? Verdict::stop : Verdict::proceed;
  }
  if (at_last_step_ && !reached_budget_at_) return Verdict::proceed;
  if (reached_budget_at_) return wanted_.pause_at_budget ? Verdict::pause : Verdict::stop;
  return wanted_.verdict;
}

void Worker::answer_report(Seconds now, Actions& actions) {
  if (!unanswered_) return;
  if (watchdog_) watchdog_->on_report(now);
  if (copying_checkpoint_) return;
  const Verdict verdict = current_verdict();
  if (verdict == Verdict::proceed && verdict_deadline_ && records_.has_awaited()) {
    if (now < *verdict_deadline_) return;
    broker_away_ = true;
  }
  verdict_deadline_.reset();
  unanswered_.reset();
  actions.emplace_back(AnswerReport{wanted_.worker, verdict});
  if (verdict != Verdict::proceed && !reached_budget_at_) await_exit(ending_after(verdict), now);
}

void Worker::apply_verdict(Seconds now) {
  if (wanted_.verdict == Verdict::proceed || decided_ending_ || reached_budget_at_ || done_) return;
  if (at_last_step_) return;
  if (!uses_socket_ && wanted_.rank == 0) return end(ending_after(wanted_.verdict));
  // A worker with a socket learns the verdict at its next report, and other ranks learn it from
  // rank 0. A pause waits for that report however long it takes, since it brings the checkpoint.
  if (wanted_.verdict == Verdict::pause && uses_socket_) return;
  await_exit(ending_after(wanted_.verdict), now);
}

bool Worker::can_be_forgotten() const {
  if (abandoned_) return phase_ != Phase::running;
  return phase_ == Phase::ended && records_.empty();
}

}  // namespace tunemq::agent
