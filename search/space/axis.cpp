#include "search/space/axis.hpp"

#include <algorithm>
#include <numeric>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// Added before the number of steps is rounded down, so that a rounding error loses no step.
constexpr double kStepSlack = 1e-9;
/// Numbers beyond the range, from an earlier experiment, are placed at most this far outside.
constexpr double kOverhang = 1;

std::int64_t whole_below(double number) {
  return number >= 0x1p63 ? kTooManyToCount : static_cast<std::int64_t>(std::max(number, 0.0));
}

/// The least power of ten that turns `low` and `step` into integers, while `largest` stays exact.
double decimal_scale(double low, double step, double largest) {
  double scale = 1;
  for (int digits = 0; digits <= 22 && largest * scale < 1e15; ++digits, scale *= 10) {
    if (std::round(low * scale) / scale == low && std::round(step * scale) / scale == step) {
      return scale;
    }
  }
  return 0;
}

double round_to_scale(double number, double scale) {
  // Adding zero turns -0.0 into 0.0.
  return scale == 0 ? number : (std::round(number * scale) / scale) + 0.0;
}

/// Equal for equal numbers of either kind, and for maps in any order.
std::size_t hash_of(const Value& value) {
  if (const auto number = value.number()) return std::hash<double>{}(*number);
  if (const auto* text = value.get_if<std::string>()) return std::hash<std::string>{}(*text);
  std::size_t hash = 0;
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) hash = (31 * hash) + hash_of(item);
  }
  if (const auto* map = value.get_if<Map>()) {
    for (const auto& [key, item] : *map) hash += hash_of(item);
  }
  return hash;
}

double number_at_deviations(const Normal& normal, double deviations) {
  constexpr double kLargestExponent = 700;
  const double number = normal.mean + (deviations * normal.deviation);
  return normal.log ? std::exp(std::clamp(number, -kLargestExponent, kLargestExponent)) : number;
}

}  // namespace

Axis::Axis(const Domain& domain) {
  std::visit([this](const auto& kind) { set_up(kind); }, domain);
}

void Axis::set_up(const Constant& constant) { set_up(Choice{.values = {constant.value}}); }

void Axis::set_up(const Choice& choice) {
  ordered_ = choice.ordered();
  std::vector<std::size_t> written;
  std::vector<double> sizes;
  for (std::size_t index = 0; index < choice.values.size(); ++index) {
    if (!choice.weights.empty() && choice.weights[index] <= 0) continue;
    written.push_back(index);
    sizes.push_back(ordered_ ? *choice.values[index].number() : 0);
  }
  cell_of_level_.resize(written.size());
  for (const std::size_t level : ascending_order(sizes)) {
    cell_of_level_[level] = std::ssize(values_);
    cells_by_hash_.emplace(hash_of(choice.values[written[level]]), std::ssize(values_));
    level_of_cell_.push_back(static_cast<std::int64_t>(level));
    values_.push_back(choice.values[written[level]]);
    if (!choice.weights.empty()) cumulative_weights_.push_back(choice.weights[written[level]]);
  }
  std::partial_sum(cumulative_weights_.begin(), cumulative_weights_.end(),
                   cumulative_weights_.begin());
  set_up_cells(std::ssize(values_), 0);
}

void Axis::set_up(const RealRange& range) {
  reals_ = range;
  if (range.low == range.high) reals_.step = 1;
  log_ = range.log;
  if (!reals_.step) {
    start_ = log_ ? std::log(range.low) : range.low;
    end_ = log_ ? std::log(range.high) : range.high;
    return;
  }
  const double step = *reals_.step;
  decimal_scale_ =
      decimal_scale(range.low, step, std::max(std::abs(range.low), std::abs(range.high)));
  const double steps = (range.high - range.low) / step;
  set_up_cells(whole_below((steps * (1 + 1e-15)) + kStepSlack + 1), log_ ? step / range.low : 0);
}

void Axis::set_up(const IntRange& range) {
  integers_ = range;
  log_ = range.log;
  const auto width = static_cast<std::uint64_t>(range.high) - static_cast<std::uint64_t>(range.low);
  // A range of nearly all 64-bit integers has too many values to count, so its step is widened.
  std::int64_t& step = integers_->step;
  while (width / static_cast<std::uint64_t>(step) >= kTooManyToCount) step *= 2;
  set_up_cells(static_cast<std::int64_t>(width / static_cast<std::uint64_t>(step)) + 1,
               log_ ? static_cast<double>(step) / static_cast<double>(range.low) : 0);
}

void Axis::set_up(const Normal& normal) {
  normal_ = normal;
  RealRange range{number_at_deviations(normal, -kNormalReach),
                  number_at_deviations(normal, kNormalReach), normal.log, normal.step};
  if (const auto step = normal.step) {
    const double scale = decimal_scale(0, *step, *step);
    range.low = round_to_scale(std::round(range.low / *step) * *step, scale);
    if (normal.log) range.low = std::max(range.low, *step);
    range.high = std::max(range.low, round_to_scale(std::round(range.high / *step) * *step, scale));
  }
  set_up(range);
}

void Axis::set_up_cells(std::int64_t levels, double relative_step) {
  levels_ = levels;
  relative_step_ = relative_step;
  start_ = -0.5;
  end_ = static_cast<double>(levels) - 0.5;
  if (log_) {
    // The first cell reaches half a step down, but no further than half the lowest value.
    start_ = std::log1p(-std::min(relative_step, 1.0) / 2);
    end_ = std::log1p(end_ * relative_step);
  }
}

double Axis::position_of_cell(double cell) const {
  return ((log_ ? std::log1p(cell * relative_step_) : cell) - start_) / (end_ - start_);
}

std::int64_t Axis::cell_at(double position) const {
  const double place = start_ + (position * (end_ - start_));
  const double cell = log_ ? std::expm1(place) / relative_step_ : place;
  return std::min(whole_below(cell + 0.5), levels_ - 1);
}

double Axis::position_of_level(std::int64_t level) const {
  return position_of_cell(static_cast<double>(values_.empty() ? level : cell_of_level_[level]));
}

std::int64_t Axis::level_at(double position) const {
  const std::int64_t cell = cell_at(position);
  return values_.empty() ? cell : level_of_cell_[cell];
}

double Axis::position_of_number(double number) const {
  if (!std::isfinite(number) || (log_ && number <= 0)) return kAbsent;
  if (levels_ == 0) {
    // The terms are halved, because the width of the range could overflow.
    return (((log_ ? std::log(number) : number) / 2) - (start_ / 2)) / ((end_ / 2) - (start_ / 2));
  }
  const double cell = integers_ ? (number - static_cast<double>(integers_->low)) /
                                      static_cast<double>(integers_->step)
                                : (number - reals_.low) / *reals_.step;
  const double nearest = std::round(cell);
  return position_of_cell(std::abs(cell - nearest) < 1e-6 ? nearest : cell);
}

double Axis::position_of_choice(const Value& value) const {
  double position = kAbsent;
  const auto [first, end] = cells_by_hash_.equal_range(hash_of(value));
  for (const auto& [hash, cell] : std::ranges::subrange(first, end)) {
    if (values_[cell] == value) return position_of_cell(static_cast<double>(cell));
    // An equal number of the other type, such as 1.0 for 1, serves if there is no exact match.
    if (value.number() && value.number() == values_[cell].number()) {
      position = position_of_cell(static_cast<double>(cell));
    }
  }
  const bool has_place = is_absent(position) && ordered_ && varies() && value.number();
  return has_place ? position_among_choices(*value.number()) : position;
}

double Axis::position_among_choices(double number) const {
  const auto size_of = [](const Value& value) { return *value.number(); };
  const auto above = std::ranges::upper_bound(values_, number, {}, size_of) - values_.begin();
  const std::int64_t cell = std::clamp<std::int64_t>(above - 1, 0, levels_ - 2);
  // Choices such as batch sizes usually grow by a factor, so positive ones are compared by ratio.
  const bool by_ratio = number > 0 && size_of(values_.front()) > 0;
  const auto scaled = [&](double size) { return by_ratio ? std::log(size) : size; };
  const double low = scaled(size_of(values_[cell]));
  const double share = (scaled(number) - low) / (scaled(size_of(values_[cell + 1])) - low);
  const double position = position_of_cell(static_cast<double>(cell) + share);
  // Rounding must not pass the number off as one of the choices.
  if (!std::isfinite(position) || holds(position)) return kAbsent;
  return std::clamp(position, -kOverhang, 1 + kOverhang);
}

double Axis::position_of(const Value& value) const {
  if (!values_.empty()) return position_of_choice(value);
  const auto number = value.number();
  const auto* integer = value.get_if<std::int64_t>();
  if (integers_ && integer != nullptr && *integer >= integers_->low &&
      *integer <= integers_->high) {
    // Subtracted as integers, since floats cannot tell large ones apart.
    const auto offset =
        static_cast<std::uint64_t>(*integer) - static_cast<std::uint64_t>(integers_->low);
    return position_of_cell(static_cast<double>(offset) / static_cast<double>(integers_->step));
  }
  return number ? std::clamp(position_of_number(*number), -kOverhang, 1 + kOverhang) : kAbsent;
}

double Axis::real_in_cell(std::int64_t cell) const {
  const double number = reals_.low + (static_cast<double>(cell) * *reals_.step);
  return std::min(round_to_scale(number, decimal_scale_), reals_.high);
}

Value Axis::value_at(double position) const {
  if (levels_ == 0) {
    if (position <= 0) return reals_.low;
    if (position >= 1) return reals_.high;
    const double place = std::lerp(start_, end_, position);
    return std::clamp(log_ ? std::exp(place) : place, reals_.low, reals_.high);
  }
  const std::int64_t cell = cell_at(position);
  if (!values_.empty()) return values_[cell];
  if (!integers_) return real_in_cell(cell);
  return static_cast<std::uint64_t>(integers_->low) +
         (static_cast<std::uint64_t>(cell) * static_cast<std::uint64_t>(integers_->step));
}

double Axis::snap(double position) const {
  position = std::clamp(position, 0.0, 1.0);
  return levels_ == 0 ? position : position_of_cell(static_cast<double>(cell_at(position)));
}

double Axis::draw(double fraction) const {
  if (normal_) {
    return snap(position_of_number(number_at_deviations(*normal_, normal_quantile(fraction))));
  }
  if (cumulative_weights_.empty()) return snap(fraction);
  const auto cell =
      std::ranges::upper_bound(cumulative_weights_, fraction * cumulative_weights_.back()) -
      cumulative_weights_.begin();
  return position_of_cell(static_cast<double>(std::min<std::int64_t>(cell, levels_ - 1)));
}

double Axis::stepped(double position, std::int64_t cells) const {
  const std::int64_t cell = std::clamp<std::int64_t>(cell_at(position) + cells, 0, levels_ - 1);
  return position_of_cell(static_cast<double>(cell));
}

double Axis::neighbour(double position, Random& random) const {
  std::int64_t cell = cell_at(position);
  if (!varies()) return position_of_cell(0);
  if (!ordered_) {
    cell = (cell + 1 + static_cast<std::int64_t>(random.below(levels_ - 1))) % levels_;
  } else if (cell == 0 || (cell < levels_ - 1 && random.below(2) == 0)) {
    ++cell;
  } else {
    --cell;
  }
  return position_of_cell(static_cast<double>(cell));
}

}  // namespace tunemq::search
