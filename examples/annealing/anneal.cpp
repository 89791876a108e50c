/// Looks for a short tour of random cities by simulated annealing, and reports after each round.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>
#include <tunemq/trial.hpp>

namespace {

constexpr std::size_t kMovesPerCity = 300;
constexpr double kDefaultRounds = 27;

class Tour {
 public:
  explicit Tour(std::size_t size) : order_(size) {
    std::mt19937 same_in_every_trial{1};
    std::uniform_real_distribution<double> unit;
    for (std::size_t city = 0; city < size; ++city) {
      cities_.push_back({unit(same_in_every_trial), unit(same_in_every_trial)});
    }
    std::iota(order_.begin(), order_.end(), 0);
  }

  [[nodiscard]] double length() const {
    double sum = 0;
    for (std::size_t place = 0; place < order_.size(); ++place) sum += leg(place, place + 1);
    return sum;
  }

  /// A move either reverses the stretch between two places, or swaps the cities there.
  void anneal(double temperature, bool reverse, std::mt19937_64& random) {
    std::uniform_int_distribution<std::size_t> any_place{1, order_.size() - 1};
    std::exponential_distribution<double> tolerance{1 / temperature};
    for (std::size_t move = 0; move < kMovesPerCity * order_.size(); ++move) {
      const auto [a, b] = std::minmax({any_place(random), any_place(random)});
      if (b - a < 2) continue;
      double growth = leg(a - 1, b) + leg(a, b + 1) - leg(a - 1, a) - leg(b, b + 1);
      if (!reverse) growth += leg(b, a + 1) + leg(b - 1, a) - leg(a, a + 1) - leg(b - 1, b);
      if (growth > tolerance(random)) continue;
      if (reverse) {
        std::reverse(&order_[a], &order_[b] + 1);
      } else {
        std::swap(order_[a], order_[b]);
      }
    }
  }

  void write(const std::string& folder) const {
    std::ofstream file{folder + "/tour.txt"};
    for (const std::size_t city : order_) file << city << '\n';
  }
  void read(const std::string& folder) {
    std::ifstream file{folder + "/tour.txt"};
    for (std::size_t& city : order_) file >> city;
  }

 private:
  struct City {
    double x = 0;
    double y = 0;
  };

  [[nodiscard]] double leg(std::size_t from, std::size_t to) const {
    const City& start = cities_[order_[from % order_.size()]];
    const City& end = cities_[order_[to % order_.size()]];
    return std::hypot(start.x - end.x, start.y - end.y);
  }

  std::vector<City> cities_;
  std::vector<std::size_t> order_;
};

}  // namespace

int main() {
  const tunemq::Trial trial;
  const double temperature = trial.number("temperature", 0.1);
  const double cooling = trial.number("cooling", 0.85);
  const bool reverse = trial.text("move", "reverse") == "reverse";
  Tour tour{static_cast<std::size_t>(trial.integer("cities", 300))};

  int round = 0;
  if (const auto saved = trial.checkpoint()) {
    std::ifstream{*saved + "/round.txt"} >> round;
    tour.read(*saved);
    std::cout << "resuming after round " << round << '\n';
  }

  const std::string checkpoint = trial.folder() + "/checkpoint";
  std::filesystem::create_directories(checkpoint);
  while (round < trial.budget().value_or(kDefaultRounds)) {
    std::mt19937_64 random{static_cast<std::uint64_t>(trial.seed() + round)};
    tour.anneal(temperature * std::pow(cooling, round), reverse, random);
    std::ofstream{checkpoint + "/round.txt"} << ++round;
    tour.write(checkpoint);
    if (!trial.report(round, {{"length", tour.length()}}, checkpoint)) break;
  }
  tour.write(trial.folder());
}
