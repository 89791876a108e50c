#include "broker/core/queries/error_groups.hpp"

#include <algorithm>
#include <cctype>

namespace tunemq::broker {
namespace {

constexpr std::size_t kTrialsListedPerError = 100;

constexpr std::size_t kErrorGroupsListed = 200;

/// Replaces each number, decimal or hexadecimal, by `#`.
std::string mask_numbers(const std::string& text) {
  std::string masked;
  bool in_number = false;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues =
        std::isxdigit(byte) != 0 || std::string_view(".x-+").find(letter) != std::string_view::npos;
    if (in_number && continues) continue;
    in_number = std::isdigit(byte) != 0;
    if (in_number && masked.ends_with('-')) masked.pop_back();
    masked += in_number ? '#' : letter;
  }
  return masked;
}

}  // namespace

std::string error_signature(const TrialError& error) {
  std::string signature = std::string(name_of(error.kind)) + '\n' + error.type + '\n';
  // The message of `lost` names an agent; a hang's traceback is of a moment, not of a cause.
  if (error.kind != ErrorKind::lost) signature += mask_numbers(error.message);
  if (error.kind == ErrorKind::exception) signature += mask_numbers(error.traceback);
  return signature;
}

std::vector<ErrorGroup> group_errors(const Experiment& experiment) {
  std::vector<ErrorGroup> groups;
  std::map<std::string, std::size_t> places;
  for (const Trial& trial : experiment.trials) {
    const TrialError* error = trial.error();
    if (error == nullptr) continue;
    const auto [place, is_new] = places.try_emplace(error_signature(*error), groups.size());
    if (is_new) groups.push_back({*error});
    ErrorGroup& group = groups[place->second];
    ++group.count;
    if (group.trials.size() < kTrialsListedPerError) group.trials.push_back(trial.number);
  }
  std::ranges::stable_sort(groups, std::greater{}, &ErrorGroup::count);
  groups.resize(std::min(groups.size(), kErrorGroupsListed));
  return groups;
}

}  // namespace tunemq::broker
