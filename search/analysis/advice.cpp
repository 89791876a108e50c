#include "search/analysis/advice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/analysis/importance.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kLeaders = 3;

struct Contender {
  std::int64_t set = 0;
  std::vector<double> runs;
  std::vector<double> confirming;

  [[nodiscard]] const std::vector<double>& fairest() const {
    return confirming.empty() ? runs : confirming;
  }
  [[nodiscard]] double loss() const {
    return std::accumulate(fairest().begin(), fairest().end(), 0.0) /
           static_cast<double>(fairest().size());
  }
};

std::vector<Contender> contenders_of(const std::vector<Observation>& history) {
  std::vector<Contender> contenders;
  for (const Observation& seen : history) {
    if (seen.number < 0 || seen.outcome != Outcome::completed || seen.violation > 0) continue;
    if (seen.losses.empty() || !std::isfinite(seen.losses.front())) continue;
    const std::vector<double> runs = seen.runs.empty() ? std::vector{seen.losses[0]} : seen.runs;
    if (!seen.confirms) {
      contenders.push_back({seen.number, runs});
    } else if (const auto first = std::ranges::find(contenders, *seen.confirms, &Contender::set);
               first != contenders.end()) {
      first->confirming.insert(first->confirming.end(), runs.begin(), runs.end());
    }
  }
  return contenders;
}

double deviation_between_runs(const std::vector<Contender>& contenders) {
  double squares = 0;
  double freedom = 0;
  for (const Contender& one : contenders) {
    const double mean = one.loss();
    if (std::ranges::min(one.fairest()) < std::ranges::max(one.fairest())) {
      for (const double run : one.fairest()) squares += (run - mean) * (run - mean);
    }
    freedom += static_cast<double>(one.fairest().size() - 1);
  }
  return freedom > 0 ? std::sqrt(squares / freedom) : 0;
}

}  // namespace

Advice advise(const Spec& spec, const std::vector<Observation>& history, std::int64_t sets) {
  Advice advice{.importances = importances(spec.params, history)};
  std::vector<Contender> contenders = contenders_of(history);
  if (contenders.empty()) return advice;
  const double noise = deviation_between_runs(contenders);
  std::ranges::sort(contenders, {}, [](const Contender& one) {
    return std::tuple(one.confirming.empty(), one.loss(), one.set);
  });
  contenders.resize(std::min(contenders.size(), kLeaders));
  for (const Contender& one : contenders) advice.leaders.push_back(one.set);
  const Contender& best = contenders.front();
  const double error = noise / std::sqrt(static_cast<double>(best.fairest().size()));
  advice.recommended = {best.set, best.loss(), error};
  advice.leaders_tie = contenders.size() > 1 && contenders[1].loss() - best.loss() < error;
  if (sets >= 20) advice.more_trials_pay = 3 * best.set > 2 * sets;
  return advice;
}

}  // namespace tunemq::search
