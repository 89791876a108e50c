#include "broker/core/queries/error_groups.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kTrialsListedPerError = 100;

constexpr std::size_t kErrorGroupsListed = 200;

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

/// The first line of a group's message, which must be true of each of its trials.
class Headline {
 public:
  explicit Headline(const TrialError& first)
      : pieces_(split_at_numbers(first_line(first.message))) {}

  void add(const TrialError& error) {
    const std::vector<std::string> other = split_at_numbers(first_line(error.message));
    if (error.kind == ErrorKind::lost && other != pieces_)
      pieces_ = {"the agent was lost, or no longer had the trial"};
    for (std::size_t index = 1; index < std::min(pieces_.size(), other.size()); index += 2) {
      if (pieces_[index] != other[index]) pieces_[index] = kAnyNumber;
    }
  }

  [[nodiscard]] std::string text() const { return join(pieces_, ""); }

 private:
  std::vector<std::string> pieces_;
};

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

std::vector<ErrorGroup> group_errors(const Experiment& experiment) {
  std::vector<ErrorGroup> groups;
  std::vector<Headline> headlines;
  std::map<std::string, std::size_t> places;
  for (const Trial& trial : experiment.trials) {
    const TrialError* error = trial.error();
    if (error == nullptr) continue;
    const auto [place, is_new] = places.try_emplace(error_signature(*error), groups.size());
    if (is_new) {
      groups.push_back({*error});
      headlines.emplace_back(*error);
    }
    headlines[place->second].add(*error);
    ErrorGroup& group = groups[place->second];
    ++group.count;
    if (group.trials.size() < kTrialsListedPerError) group.trials.push_back(trial.number);
  }
  for (std::size_t index = 0; index < groups.size(); ++index) {
    std::string& message = groups[index].error.message;
    message.replace(0, first_line(message).size(), headlines[index].text());
  }
  std::ranges::stable_sort(groups, std::greater{}, &ErrorGroup::count);
  groups.resize(std::min(groups.size(), kErrorGroupsListed));
  return groups;
}

}  // namespace tunemq::broker
