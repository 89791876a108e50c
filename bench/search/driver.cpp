/// Runs the shipped searchers on tasks that Python evaluates, loaded through ctypes. The slots and
/// the clock are simulated, so a run depends only on its seed.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "schemas/base/enums.hpp"
#include "schemas/codec/json.hpp"
#include "search/samplers/sampler.hpp"
#include "search/space/asking.hpp"
#include "search/space/random.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::search {
namespace {

/// Writes a loss for each objective, and then the cost. A loss that is not finite is a failure.
/// Returns whether the search should go on.
using Evaluate = bool (*)(const char* params, double* results);
/// Trains one more step, and returns the loss after it.
using Train = double (*)(TrialNumber trial, const char* params, std::int64_t step);
/// Gives a trial the donor's checkpoint.
using Inherit = void (*)(TrialNumber trial, TrialNumber donor);

Parameter parameter_from(const Map& fields) {
  Parameter parameter{.name = fields.at("name").as<std::string>()};
  const auto& kind = fields.at("kind").as<std::string>();
  const double low = *fields.at("low").number();
  const double high = *fields.at("high").number();
  const bool log = fields.at("log").as<bool>();
  if (kind == "real") parameter.domain = RealRange{low, high, log};
  if (kind == "int") parameter.domain = IntRange{std::llround(low), std::llround(high), log};
  if (kind == "choice") parameter.domain = Choice{fields.at("values").as<List>()};
  if (const auto* when = fields.at("when").get_if<List>()) {
    parameter.when.push_back({when->front().as<std::string>(), {when->back()}});
  }
  return parameter;
}

Space space_from(const Value& parameters) {
  Space space;
  for (const Value& fields : parameters.as<List>())
    space.push_back(parameter_from(fields.as<Map>()));
  return space;
}

Spec spec_from(const Map& job) {
  Spec spec;
  spec.params = space_from(job.at("space"));
  spec.objectives.resize(job.at("objectives").as<std::int64_t>());
  spec.search.method = enum_named<SearchMethod>(job.at("method").as<std::string>()).value();
  spec.seed = job.at("seed").as<std::int64_t>();
  return spec;
}

/// Plays the broker's part towards a sampler. Trials take log-normal times, so they finish out of
/// order.
class Searching {
 public:
  /// Each trial asks for the active parameters of `asked`.
  Searching(Spec spec, Space asked, std::size_t slots, Evaluate evaluate)
      : spec_(std::move(spec)),
        asked_(std::move(asked)),
        slots_(slots),
        evaluate_(evaluate),
        sampler_(make_sampler(spec_)),
        random_(~*spec_.seed) {}

  void run_until(std::int64_t trials) {
    while (std::ssize(observed_) < trials) {
      if (running_.size() == slots_) finish_next();
      if (!start_next()) return;
    }
  }

  void amend(Space space) {
    while (!running_.empty()) finish_next();
    spec_.params = std::move(space);
    for (Observation& trial : observed_) trial.earlier_revision = true;
    rebuild_sampler();
  }

 private:
  bool start_next() {
    const std::size_t number = observed_.size();
    Observation trial{.number = std::ssize(observed_), .initial = number < spec_.initial.size()};
    auto params = sampler_->propose(trial.number, trial.initial ? spec_.initial[number] : Params{});
    if (!params) return false;
    trial.params = *std::move(params);
    sampler_->observe(observed_.emplace_back(trial));
    if (!asked_.empty()) ask(trial);

    trial.losses.resize(spec_.objectives.size() + 1);
    const bool goes_on = evaluate_(to_json(trial.params).c_str(), trial.losses.data());
    if (spec_.cost) trial.cost = trial.losses.back();
    trial.losses.pop_back();
    trial.outcome = std::isfinite(trial.losses.front()) ? Outcome::completed : Outcome::failed;
    running_.emplace(now_ + std::exp(0.3 * random_.normal()), std::move(trial));
    return goes_on;
  }

  void finish_next() {
    const auto first = running_.extract(running_.begin());
    now_ = first.key();
    sampler_->observe(observed_[first.mapped().number] = first.mapped());
  }

  void ask(Observation& trial) {
    trial.proposed = std::exchange(trial.params, {});
    const auto trial_seed = static_cast<std::int64_t>(random_.bits());
    const std::size_t known = spec_.params.size();
    for (const Parameter& parameter : asked_) {
      if (!parameter.is_active(trial.params)) continue;
      const Value* value = trial.proposed.find(parameter.name);
      trial.params.set(parameter.name,
                       value != nullptr
                           ? *value
                           : answer_ask(parameter.name, parameter.domain, nullptr, trial_seed));
      if (value != nullptr ||
          std::ranges::count(spec_.params, parameter.name, &Parameter::name) > 0)
        continue;
      spec_.params.push_back({.name = parameter.name, .domain = parameter.domain, .asked = true});
    }
    if (spec_.params.size() > known) rebuild_sampler();
  }

  void rebuild_sampler() {
    sampler_ = make_sampler(spec_);
    for (const Observation& trial : observed_) sampler_->observe(trial);
  }

  Spec spec_;
  Space asked_;
  std::size_t slots_;
  Evaluate evaluate_;
  std::unique_ptr<Sampler> sampler_;
  Random random_;
  std::vector<Observation> observed_;
  std::multimap<double, Observation> running_;  ///< By when they end, with their results.
  double now_ = 0;
};

/// Plays the broker's part between a sampler and an early-stopping policy, with one slot.
class Training {
 public:
  Training(const Spec& spec, Train train, Inherit inherit)
      : sets_(plan_search(spec)->sets),
        sampler_(make_sampler(spec)),
        policy_(make_policy(spec)),
        train_(train),
        inherit_(inherit) {}

  void run(std::int64_t steps) {
    while (spent_ < steps) {
      const bool closed = std::ssize(trials_) == sets_;
      const PauseDecisions decisions = policy_->decide_paused(closed);
      for (const Promotion& promotion : decisions.promote) promote(promotion);
      for (const TrialNumber trial : decisions.prune) {
        policy_->on_finished(trial, trials_[trial].losses.front());
      }
      if (!decisions.empty()) continue;
      if (ready_.empty()) {
        if (const auto promotion = policy_->promote_early()) {
          promote(*promotion);
        } else if (const auto bracket = policy_->next_bracket(); bracket && !closed) {
          create(*bracket);
        } else {
          return;
        }
      }
      attempt(trials_[ready_.front()]);
      ready_.pop_front();
    }
  }

 private:
  void create(std::int64_t bracket) {
    const TrialNumber number = std::ssize(trials_);
    trials_.push_back({.number = number, .params = sampler_->propose(number, {}).value()});
    sampler_->observe(trials_.back());
    policy_->on_created(number, bracket, trials_.back().params);
    ready_.push_back(number);
  }

  void promote(const Promotion& promotion) {
    policy_->on_promoted(promotion);
    if (promotion.donor) inherit_(promotion.trial, *promotion.donor);
    if (promotion.params) trials_[promotion.trial].params = *promotion.params;
    ready_.push_back(promotion.trial);
  }

  void attempt(Observation& trial) {
    const std::string params = to_json(trial.params);
    const double budget = policy_->budget(trial.number).value().value;
    double loss = 0;
    do {
      ++spent_;
      trial.step += 1;
      loss = train_(trial.number, params.c_str(), std::llround(trial.step));
      policy_->on_report(trial.number, Step{trial.step}, loss);
    } while (std::isfinite(loss) && trial.step < budget && !policy_->reason_to_stop(trial.number));

    const bool arrived = std::isfinite(loss) && trial.step >= budget;
    const bool pauses = arrived && policy_->pauses(trial.number);
    if (pauses) {
      policy_->on_paused(trial.number, loss);
    } else {
      if (arrived) policy_->on_completed(trial.number, loss);
      policy_->on_finished(trial.number, loss);
    }
    trial.outcome = arrived && !pauses ? Outcome::completed : Outcome::partial;
    if (!std::isfinite(loss)) trial.outcome = Outcome::failed;
    trial.losses = {loss};
    trial.rungs = policy_->rungs(trial.number);
    sampler_->observe(trial);
  }

  std::optional<std::int64_t> sets_;
  std::unique_ptr<Sampler> sampler_;
  std::unique_ptr<Policy> policy_;
  Train train_;
  Inherit inherit_;
  std::vector<Observation> trials_;
  std::deque<TrialNumber> ready_;
  std::int64_t spent_ = 0;
};

}  // namespace

extern "C" void tunemq_run_training(const char* job_json, Train train, Inherit inherit) {
  const Map job = parse_json(job_json)->as<Map>();
  Spec spec = spec_from(job);
  spec.early_stopping = {
      .method = enum_named<StoppingMethod>(job.at("stopping").as<std::string>()).value(),
      .min_step = Step{*job.at("min_step").number()},
      .max_step = Step{*job.at("max_step").number()}};
  spec.trials.unlimited = spec.early_stopping->method != StoppingMethod::pbt;
  Training(spec, train, inherit).run(job.at("steps").as<std::int64_t>());
}

extern "C" void tunemq_run_trials(const char* job_json, Evaluate evaluate) {
  const Map job = parse_json(job_json)->as<Map>();
  Spec spec = spec_from(job);
  spec.trials.count = job.at("trials").as<std::int64_t>();
  if (const auto* startup = job.at("startup").get_if<std::int64_t>())
    spec.search.startup = *startup;
  if (job.at("weighs_cost").as<bool>()) spec.cost = "cost";
  for (const Value& given : job.at("initial").as<List>()) spec.initial.push_back(given.as<Map>());

  const Space space = spec.params;
  const bool asks = job.at("asks").as<bool>();
  spec.params = asks ? Space{} : space_from(job.at("first_space"));
  Searching search(spec, asks ? space : Space{}, job.at("slots").as<std::int64_t>(), evaluate);
  if (const auto first_trials = job.at("first_trials").as<std::int64_t>(); first_trials > 0) {
    search.run_until(first_trials);
    search.amend(space);
  }
  search.run_until(*spec.trials.count);
}

}  // namespace tunemq::search
