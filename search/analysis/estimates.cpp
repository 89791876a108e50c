#include "search/analysis/estimates.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// A long history is cut to this many sets. Few are chosen for their loss, since a model of the
/// lucky ones would take their luck for merit.
constexpr std::size_t kModelledSets = 112;
constexpr std::size_t kModelledBest = 8;

/// Without repeated runs, noise is inferred from at least this many sets, and only if its deviation
/// is at least this share of the losses' spread.
constexpr std::int64_t kSetsToInferNoise = 12;
constexpr double kLeastScatter = 0.05;
constexpr double kEvidenceForNoise = 2;

/// On a grid no two sets are close, so evidence for noise is slow to come. After this many sets it
/// is enough that the evidence is not against noise.
constexpr std::int64_t kMaxGridLevels = 64;
constexpr std::int64_t kSetsToSuspectNoise = 40;
constexpr double kEvidenceToSuspectNoise = -0.7;
/// The size of the scatter then decides, as a share of the way from the typical loss to the best.
constexpr double kSlightScatter = 0.04;
constexpr double kLargeScatter = 0.07;

/// The model is surer than it should be, since it takes its own fit for the truth. So this share of
/// the noise in a set's mean is added to the error.
constexpr double kModelError = 0.6;

std::vector<ScoredSet> sample_of(std::vector<ScoredSet> sets) {
  if (sets.size() <= kModelledSets) return sets;
  std::vector<std::size_t> places = ascending_order(losses_of(sets));
  const auto unconfirmed = std::stable_partition(
      places.begin(), places.end(), [&](std::size_t place) { return sets[place].is_confirmed(); });
  const auto confirmed = static_cast<std::size_t>(unconfirmed - places.begin());
  places.resize(std::min(confirmed, kModelledSets / 2) + kModelledBest);

  const std::size_t room = kModelledSets - places.size();
  for (std::size_t index = 0; index < room; ++index) places.push_back(index * sets.size() / room);
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  std::vector<ScoredSet> sample;
  sample.reserve(places.size());
  for (const std::size_t place : places) sample.push_back(std::move(sets[place]));
  return sample;
}

/// Whether good sets share a loss too often for noise of this deviation. Rounding makes noisy
/// losses equal too, but it then makes six times as many pairs lie one to three steps apart.
bool has_exact_ties(std::vector<double> losses, double deviation) {
  std::ranges::sort(losses);
  double step = std::numeric_limits<double>::infinity();
  for (std::size_t place = 1; place < losses.size(); ++place) {
    if (losses[place] > losses[place - 1]) step = std::min(step, losses[place] - losses[place - 1]);
  }
  if (deviation < 2 * step) return deviation < step / 2;

  double equal = 0;
  double close = 0;
  for (std::size_t place = 0; place < losses.size() / 2; ++place) {
    for (std::size_t before = 0; before < place; ++before) {
      equal += losses[place] == losses[before] ? 1 : 0;
      close += losses[place] - losses[before] < 3.5 * step ? 1 : 0;
    }
  }
  constexpr double kChance = 1.0 / 7;
  return equal - (kChance * close) > 3 * std::sqrt(kChance * (1 - kChance) * close);
}

NoiseSign infer_noise(const Cube& cube, const std::vector<ScoredSet>& sets,
                      const LossModel& model) {
  const auto current = std::ranges::count(sets, false, &ScoredSet::earlier_revision);
  const std::vector<double> losses = losses_of(sets);
  const double scatter = model.scatter();
  if (current < kSetsToInferNoise || scatter < kLeastScatter * model.spread() ||
      has_exact_ties(losses, scatter)) {
    return NoiseSign::none;
  }
  const double evidence = model.evidence_for_scatter();
  const bool is_evident = evidence > kEvidenceForNoise;
  const bool is_grid = std::ranges::all_of(cube.varying(), [&](std::size_t axis) {
    return cube.axis(axis).levels() > 0 && cube.axis(axis).levels() <= kMaxGridLevels;
  });
  if (!is_grid) return is_evident ? NoiseSign::clear : NoiseSign::none;

  const bool is_suspected = current >= kSetsToSuspectNoise && evidence > kEvidenceToSuspectNoise;
  const double gained = typical_loss(losses) - std::ranges::min(losses);
  if ((!is_evident && !is_suspected) || scatter < kSlightScatter * gained) return NoiseSign::none;
  if (scatter < kLargeScatter * gained) return NoiseSign::slight;
  return is_evident ? NoiseSign::clear : NoiseSign::likely;
}

}  // namespace

Estimates estimate_losses(const Cube& cube, std::vector<ScoredSet> sets, bool parameters_explain) {
  const std::optional<MeasuredNoise> measured = measure_noise(sets);
  Estimates estimates{.sets = sample_of(std::move(sets)),
                      .is_noise_measured = measured.has_value()};
  if (parameters_explain) {
    estimates.model = LossModel::fit(cube, estimates.sets,
                                     measured ? std::optional(measured->deviation) : std::nullopt);
  }
  double deviation = 0;
  if (measured && measured->deviation > 0) {
    estimates.noise = NoiseSign::clear;
    deviation = measured->deviation;
  } else if (!measured && estimates.model) {
    estimates.noise = infer_noise(cube, estimates.sets, *estimates.model);
    deviation = estimates.noise == NoiseSign::none ? 0 : estimates.model->scatter();
  }

  // As in Student's distribution, a deviation from few runs makes for wider errors.
  const double widening = measured ? 1 + (1 / measured->freedom) : 1;
  for (std::size_t place = 0; place < estimates.sets.size(); ++place) {
    const ScoredSet& set = estimates.sets[place];
    Belief loss{set.loss, deviation / std::sqrt(set.runs)};
    if (deviation > 0 && estimates.model) {
      const Belief modelled = estimates.model->true_loss(place);
      loss = {modelled.mean, std::hypot(modelled.deviation, kModelError * loss.deviation)};
    }
    estimates.losses.push_back({set.number, loss.mean, widening * loss.deviation});
  }
  return estimates;
}

}  // namespace tunemq::search
