#include "search/gp/relevance.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

constexpr int kSweeps = 3;
/// The most points that are used, since each subset costs time cubic in their number.
constexpr std::size_t kMaxScreened = 64;
/// Two numbers a third of their range apart have a similarity of about a half.
constexpr double kSimilaritySharpness = 8;
/// The similarity of two different categories.
constexpr double kOtherCategory = 0.3;
/// One axis cannot shrink the product by more than this, so effects carry over between its values.
constexpr double kLeastFactor = 0.4;
/// The prior counts only in part, since an axis too many is a smaller mistake than one too few.
constexpr double kPenaltyShare = 0.5;

/// A Gaussian process whose kernel is the mean of one similarity for each chosen axis, plus their
/// product. So an axis is added or removed in one pass over the pairs of points.
class SubsetModel {
 public:
  SubsetModel(const Cube& cube, std::span<const Point> points, std::span<const double> losses)
      : targets_(std::ssize(points)),
        similarities_(std::ssize(points) * (std::ssize(points) - 1) / 2,
                      std::ssize(cube.varying())),
        sum_(Eigen::ArrayXd::Zero(similarities_.rows())),
        product_(Eigen::ArrayXd::Ones(similarities_.rows())),
        covariance_(targets_.size(), targets_.size()),
        chosen_(cube.varying().size()) {
    std::ranges::transform(fractional_ranks(losses), targets_.begin(), normal_quantile);
    for (std::size_t column = 0; column < chosen_.size(); ++column) {
      const std::size_t axis = cube.varying()[column];
      const bool ordered = cube.axis(axis).ordered();
      const auto place = [&](std::size_t row) {
        return is_absent(points[row][axis]) ? (ordered ? 0.5 : -1) : points[row][axis];
      };
      double* similarity = similarities_.col(static_cast<Eigen::Index>(column)).data();
      for (std::size_t first = 0; first < points.size(); ++first) {
        for (std::size_t second = first + 1; second < points.size(); ++second) {
          const double gap = place(first) - place(second);
          *similarity++ = ordered ? 1 / (1 + (kSimilaritySharpness * gap * gap))
                                  : (gap == 0 ? 1 : kOtherCategory);
        }
      }
    }
  }

  [[nodiscard]] bool has(std::size_t column) const { return chosen_[column]; }

  /// Adds the axis, or removes it if it is there.
  void toggle(std::size_t column) {
    const auto similarity = similarities_.col(static_cast<Eigen::Index>(column));
    chosen_[column] = !chosen_[column];
    if (chosen_[column]) {
      ++count_;
      sum_ += similarity;
      product_ *= kLeastFactor + (1 - kLeastFactor) * similarity;
    } else {
      --count_;
      sum_ -= similarity;
      product_ /= kLeastFactor + (1 - kLeastFactor) * similarity;
    }
  }

  /// Minus the log posterior, at the scale of the kernel that fits best. `noise` is relative to it.
  [[nodiscard]] double misfit(double noise) {
    if (count_ == 0) return std::numeric_limits<double>::infinity();
    const Eigen::Index size = targets_.size();
    for (Eigen::Index column = 0, pair = 0; column < size; ++column) {
      const Eigen::Index below = size - 1 - column;
      covariance_(column, column) = 2 + noise;
      covariance_.col(column).tail(below) =
          product_.segment(pair, below) + sum_.segment(pair, below) / static_cast<double>(count_);
      pair += below;
    }
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(covariance_);
    if (factor.info() != Eigen::Success) return std::numeric_limits<double>::infinity();
    const Eigen::VectorXd whitened = factor.matrixL().solve(targets_);
    return (static_cast<double>(size) * std::log(whitened.squaredNorm() + 1e-9) / 2) +
           covariance_.diagonal().array().log().sum() +
           (kPenaltyShare * subset_penalty(count_, chosen_.size()));
  }

 private:
  Eigen::VectorXd targets_;
  Eigen::ArrayXXd similarities_;  ///< A row for each pair of points, and a column for each axis.
  Eigen::ArrayXd sum_;
  Eigen::ArrayXd product_;
  Eigen::MatrixXd covariance_;
  std::vector<bool> chosen_;
  std::size_t count_ = 0;
};

}  // namespace

std::vector<std::size_t> relevant_axes(const Cube& cube, std::span<const Point> points,
                                       std::span<const double> losses) {
  std::vector<Point> some_points;
  std::vector<double> some_losses;
  const std::size_t count = std::min(points.size(), kMaxScreened);
  for (std::size_t index = 0; index < count; ++index) {
    some_points.push_back(points[index * points.size() / count]);
    some_losses.push_back(losses[index * points.size() / count]);
  }
  SubsetModel model(cube, some_points, some_losses);

  // The axes that explain most on their own are tried first.
  double noise = 0.3;
  std::vector<double> alone;
  for (std::size_t column = 0; column < cube.varying().size(); ++column) {
    model.toggle(column);
    alone.push_back(model.misfit(noise));
    model.toggle(column);
  }
  // Each sweep keeps every toggle that helps, and then tries with less noise.
  double least = std::numeric_limits<double>::infinity();
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    const double before = least;
    for (const std::size_t column : ascending_order(alone)) {
      model.toggle(column);
      const double misfit = model.misfit(noise);
      if (misfit >= least) model.toggle(column);
      least = std::min(least, misfit);
    }
    if (const double misfit = model.misfit(noise / 8); misfit < least) {
      least = misfit;
      noise /= 8;
    }
    if (least == before) break;
  }

  std::vector<std::size_t> axes;
  for (std::size_t column = 0; column < cube.varying().size(); ++column) {
    if (model.has(column)) axes.push_back(cube.varying()[column]);
  }
  return axes;
}

double subset_penalty(std::size_t chosen, std::size_t axes) {
  double log_subsets = 0;
  for (std::size_t taken = 0; taken < chosen; ++taken) {
    log_subsets += std::log(static_cast<double>(axes - taken) / static_cast<double>(taken + 1));
  }
  return log_subsets;
}

}  // namespace tunemq::search
