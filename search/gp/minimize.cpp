#include "search/gp/minimize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunemq::search {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector plus(Vector a, double factor, const Vector& b) {
  for (std::size_t index = 0; index < a.size(); ++index) a[index] += factor * b[index];
  return a;
}

/// A step that was taken, and how the gradient changed over it.
struct Secant {
  Vector step;
  Vector change;
};

/// The gradient times the inverse of the curvature that the secants imply.
Vector ascent(Vector direction, const std::vector<Secant>& secants) {
  Vector shares(secants.size());
  for (std::size_t index = secants.size(); index-- > 0;) {
    const auto& [step, change] = secants[index];
    shares[index] = dot(step, direction) / dot(step, change);
    direction = plus(std::move(direction), -shares[index], change);
  }
  if (!secants.empty()) {
    const auto& [step, change] = secants.back();
    const double scale = dot(step, change) / dot(change, change);
    for (double& part : direction) part *= scale;
  }
  for (std::size_t index = 0; index < secants.size(); ++index) {
    const auto& [step, change] = secants[index];
    const double share = shares[index] - (dot(change, direction) / dot(step, change));
    direction = plus(std::move(direction), share, step);
  }
  return direction;
}

}  // namespace

Vector minimize(const Differentiable& function, Vector x, int evaluations, double tolerance) {
  Vector gradient(x.size());
  double value = function(x, gradient);
  std::vector<Secant> secants;
  double length = 1;
  while (--evaluations > 0 && std::isfinite(value)) {
    const Vector direction = ascent(gradient, secants);
    double longest = 1;
    for (const double part : direction) longest = std::max(longest, std::abs(part));
    Vector next = plus(x, -length / longest, direction);
    Vector next_gradient(x.size());
    const double next_value = function(next, next_gradient);
    if (!(next_value < value)) {
      if (length * dot(direction, gradient) / longest < tolerance) break;
      length /= 3;
      continue;
    }
    Secant secant{plus(next, -1, x), plus(next_gradient, -1, gradient)};
    if (dot(secant.step, secant.change) > 1e-12) secants.push_back(std::move(secant));
    const bool converged = value - next_value < tolerance && length == 1;
    x = std::move(next);
    gradient = std::move(next_gradient);
    value = next_value;
    length = 1;
    if (converged) break;
  }
  return x;
}

}  // namespace tunemq::search
