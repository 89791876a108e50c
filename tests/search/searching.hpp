/// Builds specs and drives a sampler as the broker does.
#pragma once

#include <cmath>
#include <functional>
#include <limits>

#include "search/samplers/sampler.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::search {

inline Spec spec_of(SearchMethod method, Space space, std::size_t objectives = 1) {
  Spec spec;
  spec.search.method = method;
  spec.params = std::move(space);
  spec.objectives.resize(objectives);
  spec.seed = 7;
  return spec;
}

inline Space unit_square() { return {{"x", RealRange{}}, {"y", RealRange{}}}; }

inline double number(const Params& params, std::string_view name) {
  return params.at(name).number().value();
}

/// Least at (0.8, 0.3).
inline double bowl(const Params& params) {
  return std::hypot(number(params, "x") - 0.8, number(params, "y") - 0.3);
}

/// Parameters named by their numbers, which all choose among the same names.
inline Space layers(int count) {
  Space space;
  for (int layer = 0; layer < count; ++layer)
    space.push_back({std::to_string(layer), Choice{{"none", "skip", "narrow", "wide"}}});
  return space;
}

inline double count_of(const std::string& name, const Params& params) {
  double count = 0;
  for (const auto& [parameter, value] : params) count += value == Value(name) ? 1 : 0;
  return count;
}

/// Fills in what became of a pending set.
using Judge = std::function<void(Observation&)>;

inline Judge scoring(std::function<double(const Params&)> loss) {
  return [loss = std::move(loss)](Observation& set) {
    set.outcome = Outcome::completed;
    set.losses = {loss(set.params)};
  };
}

inline void leave_pending(Observation& /*set*/) {}

class Study {
 public:
  explicit Study(const Spec& spec) {
    must(plan_search(spec));
    sampler = make_sampler(spec);
  }

  /// False if the space is used up.
  bool try_one(const Judge& judge, const Params& fixed = {}) {
    auto params = sampler->propose(std::ssize(sets), fixed);
    if (!params) return false;
    auto& set = sets.emplace_back(Observation{std::ssize(sets), *std::move(params)});
    sampler->observe(set);
    judge(set);
    sampler->observe(set);
    return true;
  }

  Study& run(int count, const Judge& judge = leave_pending) {
    while (count > 0 && try_one(judge)) --count;
    return *this;
  }

  [[nodiscard]] std::vector<Params> params() const {
    std::vector<Params> all;
    all.reserve(sets.size());
    for (const Observation& set : sets) all.push_back(set.params);
    return all;
  }

  [[nodiscard]] double best_loss() const {
    double best = std::numeric_limits<double>::infinity();
    for (const Observation& set : sets) {
      if (set.outcome == Outcome::completed && set.violation == 0) {
        best = std::min(best, set.losses.front());
      }
    }
    return best;
  }

  /// Among the last `count` sets.
  [[nodiscard]] double share(int count, const std::function<bool(const Params&)>& holds) const {
    double found = 0;
    for (auto set = sets.end() - count; set != sets.end(); ++set)
      found += holds(set->params) ? 1 : 0;
    return found / count;
  }

  std::unique_ptr<Sampler> sampler;
  std::vector<Observation> sets;
};

}  // namespace tunemq::search
