/// Drives a fleet with a searcher of its own, a compass search: it tries one stride in each
/// direction, all at once; moves to the best point; and halves the stride when none is better.
///
///     own_searcher tcp://broker:7700 FOLDER     (FOLDER holds fit.awk and cooling.txt)

#include <algorithm>
#include <array>
#include <iostream>
#include <limits>
#include <set>
#include <tunemq/client.hpp>

namespace {

constexpr int kRounds = 20;
constexpr std::array kNames{"room", "rate"};

/// In the unit square, which `params_at` stretches to the ranges of the space.
using Point = std::array<double, kNames.size()>;
constexpr Point kUpperBounds{40, 0.2};

tunemq::Params params_at(const Point& point) {
  tunemq::Params params;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    params.set(kNames.at(axis), point.at(axis) * kUpperBounds.at(axis));
  }
  return params;
}

tunemq::Spec cooling_spec(const std::string& folder) {
  tunemq::Spec spec;
  spec.name = "cooling";
  spec.workdir = folder;
  spec.command = {"awk", "-v", "room={room}", "-v", "rate={rate}", "-f", "fit.awk", "cooling.txt"};
  spec.objectives = {{.metric = "error"}};
  for (std::size_t axis = 0; axis < kNames.size(); ++axis) {
    spec.params.push_back({kNames.at(axis), tunemq::RealRange{.high = kUpperBounds.at(axis)}});
  }
  spec.search.method = tunemq::SearchMethod::external;
  spec.trials.unlimited = true;
  return spec;
}

class CompassSearch {
 public:
  /// The points of the next round, less those that were tried before.
  std::vector<Point> propose() {
    std::vector<Point> points;
    for (std::size_t axis = 0; axis < centre_.size(); ++axis) {
      for (const double move : {-stride_, 0.0, stride_}) {
        Point point = centre_;
        point.at(axis) = std::clamp(point.at(axis) + move, 0.0, 1.0);
        if (tried_.insert(point).second) points.push_back(point);
      }
    }
    return points;
  }

  void learn(const std::vector<Point>& points, const std::vector<double>& errors) {
    const auto best = std::ranges::min_element(errors);
    if (best == errors.end() || *best >= error_) {
      stride_ /= 2;
      return;
    }
    error_ = *best;
    centre_ = points.at(static_cast<std::size_t>(best - errors.begin()));
  }

 private:
  Point centre_{0.5, 0.5};
  double error_ = std::numeric_limits<double>::infinity();
  double stride_ = 0.25;
  std::set<Point> tried_;
};

/// Runs the points on the fleet. Each event is a reason to look whether a trial has finished.
std::vector<double> evaluate(const tunemq::Experiment& experiment,
                             tunemq::Stream<tunemq::Event>& events,
                             const std::vector<Point>& points) {
  if (points.empty()) return {};
  std::vector<tunemq::Params> sets(points.size());
  std::ranges::transform(points, sets.begin(), params_at);
  std::vector<double> errors;
  for (const tunemq::TrialNumber number : experiment.add_trials(sets)) {
    while (!is_finished(experiment.trial(number).record.state) && events.next()) {
    }
    const auto score = experiment.trial(number).record.score;
    errors.push_back(score.value_or(std::numeric_limits<double>::infinity()));
  }
  return errors;
}

int search(const std::string& broker, const std::string& folder) {
  const tunemq::Client client{broker};
  const auto experiment = client.submit(cooling_spec(folder), {.fresh = true});
  auto events = experiment.events();
  CompassSearch searcher;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<Point> points = searcher.propose();
    searcher.learn(points, evaluate(experiment, events, points));
  }
  experiment.close();

  const auto best = experiment.wait().best;
  if (!best) {
    std::cerr << "no trial completed; see `tunemq errors cooling`\n";
    return 1;
  }
  for (const auto& [name, value] : best->params) std::cout << name << '=' << *value.number() << ' ';
  std::cout << "error=" << *best->score << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: own_searcher BROKER FOLDER\n";
    return 2;
  }
  try {
    return search(argv[1], argv[2]);
  } catch (const tunemq::Error& error) {
    std::cerr << error.what() << '\n';
    return 3;
  }
}
