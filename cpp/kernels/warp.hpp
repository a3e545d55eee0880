// Rows to the points of a learnt distance: each column passes through its own increasing,
// piecewise-linear function, and the results may then be mixed.
#pragma once

#include <vector>

#include "base/types.hpp"

namespace widemargin {

class Warp {
 public:
  struct Shape {
    Index width, bins;
    // A cell x is first drawn in, to range * asinh(z / range), where z = (x - centre) / spread is
    // held within `farthest` of 0.
    std::vector<double> centres, spreads;
    double range, farthest;
    std::vector<double> edges;   // [column][bins + 1]; with fewer bins, the last edge repeats
    std::vector<double> rises;   // [column][bins]
    double reach;                // how many outer bins a function goes on for, past its edges
    std::vector<double> mixing;  // [column][column], or empty
  };

  explicit Warp(Shape shape);

  Index width() const { return shape_.width; }
  void apply(const double* row, double* point) const;

 private:
  double warped(Index column, double x) const;
  void add(Index column, double value, double* point) const;

  const Shape shape_;
  bool is_delicate_;
  std::vector<double> below_;  // the height of each function at the start of each bin
  std::vector<double> at_centres_, origin_;
};

}  // namespace widemargin
