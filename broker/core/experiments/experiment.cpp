#include "broker/core/experiments/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/asked.hpp"
#include "schemas/spec/spellings.hpp"
#include "search/space/axis.hpp"

namespace tunemq::broker {

Trial& Experiment::trial(TrialNumber number) { return trials.at(static_cast<std::size_t>(number)); }

const Trial& Experiment::trial(TrialNumber number) const {
  return trials.at(static_cast<std::size_t>(number));
}

bool Experiment::has_trial(TrialNumber number) const {
  return number >= 0 && number < std::ssize(trials);
}

std::int64_t Experiment::count(TrialState which) const {
  return counts.at(static_cast<std::size_t>(which));
}

std::int64_t Experiment::finished() const { return results() + count(TrialState::cancelled); }

std::int64_t Experiment::results() const {
  return count(TrialState::completed) + count(TrialState::pruned) + count(TrialState::failed);
}

std::int64_t Experiment::sets() const { return std::ssize(set_starts); }

std::ranges::subrange<std::deque<Trial>::const_iterator> Experiment::runs_of(
    std::int64_t set) const {
  const auto index = static_cast<std::size_t>(set);
  return {trials.begin() + set_starts.at(index),
          set + 1 == sets() ? trials.end() : trials.begin() + set_starts[index + 1]};
}

const RevisionSource& Experiment::source_of(std::int64_t number) const {
  if (number == revision()) return *this;
  return earlier_sources.at(static_cast<std::size_t>(number - 1));
}

bool Experiment::awaits_count() const {
  return submission.recount.value_or(false) &&
         plan.space_size.value_or(search::kTooManyToCount) < search::kTooManyToCount &&
         !space_end && asked.empty();
}

Map Experiment::asked_domains() const {
  Map domains;
  for (const Parameter& parameter : asked)
    domains.append(parameter.name, write_domain(parameter.domain));
  return domains;
}

Params Experiment::params_of(const Trial& of) const {
  Params params = of.params;
  if (of.revision == revision() || earlier_values.empty()) return params;
  for (const Parameter& parameter : spec->params) {
    const Value* was = earlier_values.find(parameter.name);
    if (was != nullptr && !params.contains(parameter.name) && parameter.is_active(params)) {
      params.append(parameter.name, *was);
    }
  }
  return params;
}

std::optional<std::int64_t> Experiment::set_limit() const {
  const std::optional<std::int64_t> allowed = policy->trial_limit();
  if (!allowed) return plan.sets;
  // A budget in steps takes the place of the default count, but not of a stated one.
  const std::optional<std::int64_t> other = spec->trials.count ? plan.sets : plan.space_size;
  const std::int64_t by_budget = std::max<std::int64_t>(1, *allowed / spec->repeats);
  return std::min(by_budget, other.value_or(by_budget));
}

Seconds Experiment::seconds_at(Seconds now) const {
  return seconds + (running.empty() ? Seconds{} : std::max(Seconds{}, now - last_event));
}

double Experiment::loss(const Trial& of) const {
  if (!of.score || !std::isfinite(*of.score)) return std::numeric_limits<double>::infinity();
  return spec->objectives.front().loss(*of.score);
}

bool Experiment::can_resume(const Trial& of) const {
  return !of.checkpoints.empty() || (spec->keep_dir && !of.extras().folders.empty());
}

std::string Experiment::blobs(TrialNumber number, const WorkerId& worker) const {
  return fmt::format("{}{}/{}/", blobs_of(id), number, worker.text);
}

std::string blobs_of(const ExperimentId& id) { return fmt::format("experiments/{}/", id.text); }

Spec with_asked(Spec spec, const Space& asked) {
  const Space declared = spec.params;
  for (const Parameter& parameter : asked) {
    if (std::ranges::count(declared, parameter.name, &Parameter::name) == 0)
      spec.params.push_back(parameter);
  }
  return spec;
}

Item initial_set(const Spec& spec, std::size_t row) {
  Spelled spelled = spelled_in_initial(spec, row);
  return {spec.initial.at(row), spelled.empty() ? std::nullopt : std::optional(std::move(spelled))};
}

std::string identity_of(const Item& set) {
  constexpr double kLargestExactInteger = 9e15;
  std::vector<std::string> parts;
  for (const auto& [name, value] : set.params) {
    const auto* real = value.get_if<double>();
    const bool whole =
        real != nullptr && std::abs(*real) < kLargestExactInteger && *real == std::trunc(*real);
    std::string& part = parts.emplace_back(pack(name));
    if (set.spelled && set.spelled->contains(name)) {
      part += pack(set.spelled->at(name));
    } else {
      part += whole ? pack(static_cast<std::int64_t>(*real)) : pack(value);
    }
  }
  std::ranges::sort(parts);
  return join(parts, "");
}

}  // namespace tunemq::broker
