#include "broker/core/queries/error_groups.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kTrialsListedPerError = 100;

constexpr std::size_t kAgentsListedPerError = 10;
constexpr std::size_t kErrorGroupsListed = 200;
/// Causes that first appear after this many others are not counted.
constexpr std::size_t kErrorGroupsCounted = 10'000;

constexpr std::string_view kAnyNumber = "<number>";

/// Splits text into the pieces between its numbers, at even indexes, and the numbers, at odd ones.
/// A number is decimal or hexadecimal, and may have a sign, a fraction and an exponent.
std::vector<std::string> split_at_numbers(std::string_view text) {
  std::vector<std::string> pieces(1);
  for (std::size_t start = 0; start < text.size();) {
    if (std::isdigit(static_cast<unsigned char>(text[start])) == 0) {
      pieces.back() += text[start++];
      continue;
    }
    std::size_t end =
        std::min(text.size(), text.find_first_not_of("0123456789abcdefABCDEF.x-+", start));
    while (text[end - 1] == '.') --end;
    const bool negative = pieces.back().ends_with('-');
    if (negative) pieces.back().pop_back();
    pieces.emplace_back(text.substr(start - (negative ? 1 : 0), end - start + (negative ? 1 : 0)));
    pieces.emplace_back();
    start = end;
  }
  return pieces;
}

std::string mask_numbers(std::string_view text) {
  std::vector<std::string> pieces = split_at_numbers(text);
  for (std::size_t index = 1; index < pieces.size(); index += 2) pieces[index] = kAnyNumber;
  return join(pieces, "");
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

/// Takes out of a group's headline whatever is not true of `error` too.
void generalise(std::vector<std::string>& headline, const TrialError& error) {
  const std::vector<std::string> other = split_at_numbers(first_line(error.message));
  if (error.kind == ErrorKind::lost && other != headline)
    headline = {"the agent was lost, or no longer had the trial"};
  for (std::size_t index = 1; index < std::min(headline.size(), other.size()); index += 2) {
    if (headline[index] != other[index]) headline[index] = kAnyNumber;
  }
}

}  // namespace

std::string error_signature(const TrialError& error) {
  std::string signature = std::string(name_of(error.kind)) + '\n' + error.type + '\n';
  // The message of `lost` names an agent; a hang's traceback is of a moment, not of a cause.
  if (error.kind == ErrorKind::lost) return signature;
  // Below its first line, `no_score` quotes the trial's output, which differs from trial to trial.
  signature +=
      mask_numbers(error.kind == ErrorKind::no_score ? first_line(error.message) : error.message);
  if (error.kind == ErrorKind::exception) signature += mask_numbers(error.traceback);
  return signature;
}

void ErrorGrouper::add(const Trial& trial) {
  const TrialError& error = *trial.error();
  std::string signature = error_signature(error);
  if (groups_.size() == kErrorGroupsCounted && !places_.contains(signature)) return;
  const auto [place, is_new] = places_.try_emplace(std::move(signature), groups_.size());
  if (is_new) groups_.push_back({{error}, split_at_numbers(first_line(error.message))});
  auto& [group, headline] = groups_[place->second];
  generalise(headline, error);
  ++group.count;
  if (group.trials.size() < kTrialsListedPerError) group.trials.push_back(trial.number);
  const std::string* agent = trial.attempts.back().sole_agent();
  if (agent != nullptr && group.agents.size() < kAgentsListedPerError &&
      std::ranges::count(group.agents, *agent) == 0) {
    group.agents.push_back(*agent);
  }
}

std::vector<ErrorGroup> ErrorGrouper::finish() && {
  std::ranges::stable_sort(groups_, std::greater{},
                           [](const Group& one) { return one.group.count; });
  groups_.resize(std::min(groups_.size(), kErrorGroupsListed));
  std::vector<ErrorGroup> groups;
  for (auto& [group, headline] : groups_) {
    std::string& message = group.error.message;
    message.replace(0, first_line(message).size(), join(headline, ""));
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace tunemq::broker
