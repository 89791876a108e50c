#include "broker/core/experiments/trial.hpp"

#include <algorithm>

namespace tunemq::broker {

const std::string* Attempt::sole_agent() const {
  return workers.size() == 1 ? &workers.front().placed.agent : nullptr;
}

const TrialExtras& Trial::extras() const {
  static const TrialExtras kNone;
  return stored_extras ? *stored_extras : kNone;
}

TrialExtras& Trial::edit_extras() {
  if (!stored_extras) stored_extras = std::make_unique<TrialExtras>();
  return *stored_extras;
}

bool Trial::started() const {
  return !attempts.empty() && std::ranges::any_of(attempts.back().workers, [](const Worker& one) {
    return one.placement.has_value();
  });
}

std::optional<Step> Trial::step() const {
  return reports.empty() ? std::nullopt : std::optional(reports.back().step);
}

const TrialError* Trial::error() const {
  return state == TrialState::failed && !attempts.empty() ? attempts.back().error.get() : nullptr;
}

}  // namespace tunemq::broker
