#include "kernels/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simd/dispatch.hpp"

namespace widemargin {

Warp::Warp(Shape shape) : shape_(std::move(shape)), below_(shape_.rises.size()), origin_(width()) {
  // Some stored edges lie one rounding apart, where no quicker formula can stand in for asinh.
  const auto are_close = [](double a, double b) { return a < b && b < a + 1e-6; };
  is_delicate_ = std::ranges::adjacent_find(shape_.edges, are_close) != shape_.edges.end();
  for (Index c = 0; c < width(); ++c) {
    const double* const rises = &shape_.rises[c * Size{shape_.bins}];
    std::exclusive_scan(rises, rises + shape_.bins, &below_[c * Size{shape_.bins}], 0.0);
    add(c, at_centres_.emplace_back(warped(c, shape_.centres[c])), origin_.data());
  }
}

// Most cells of an indicator lie at its centre, so a point is written as its difference from the
// point of all the centres.
void Warp::apply(const double* row, double* point) const {
  std::ranges::copy(origin_, point);
  for (Index c = 0; c < width(); ++c) {
    if (row[c] != shape_.centres[c]) add(c, warped(c, row[c]) - at_centres_[c], point);
  }
}

double Warp::warped(Index column, double x) const {
  const double z = (x - shape_.centres[column]) / shape_.spreads[column];
  const double t = std::min(std::abs(z), shape_.farthest) / shape_.range;
  const double drawn = is_delicate_ ? std::asinh(t) : std::log(t + std::sqrt(t * t + 1));
  const double value = std::copysign(shape_.range * drawn, z);
  const double* edges = &shape_.edges[Size{column} * (shape_.bins + 1)];
  Index bin = 0;
  for (Index count = shape_.bins; count > 1; count -= count / 2) {
    const Index middle = bin + count / 2;
    bin += count / 2 * (edges[middle] < std::min(value, edges[middle + 1]));
  }
  const double span = edges[bin + 1] - edges[bin], reach = shape_.reach;
  const double fraction = (value - edges[bin]) / (span != 0 ? span : 1);
  const Size at = Size{column} * shape_.bins + bin;
  return below_[at] + std::min(std::max(fraction, -reach), 1 + reach) * shape_.rises[at];
}

void Warp::add(Index column, double value, double* point) const {
  if (shape_.mixing.empty()) return void(point[column] += value);
  const double* const mixing = &shape_.mixing[Size{column} * width()];
  simd::arithmetic<double>().add_scaled(value, mixing, point, width());
}

}  // namespace widemargin
