// The problem that every formulation hands to the solver:
//
//   minimise    1/2 b'Kb + p'b
//   subject to  lower <= b <= upper,  with the sum of b over each group as it was at the start.
//
// b is LIBSVM's alpha times the label, so no code depends on a label's sign. With g = Kb + p, a
// point is optimal when, within each group, no variable that can fall has a greater gradient than
// one that can rise. The largest such difference is the KKT gap.
#pragma once

#include <algorithm>
#include <vector>

#include "base/types.hpp"

namespace widemargin {

struct Variable {
  Index row, position;  // in the Gram, and in the kernel matrix
  Index group;
  double linear;  // p
  double lower, upper;
  double value;  // b

  bool can_rise() const { return value < upper; }
  bool can_fall() const { return value > lower; }
  bool is_free() const { return can_rise() && can_fall(); }

  // A move that reaches a bound lands on it exactly.
  void move(double step) {
    value = step >= upper - value ? upper : step <= lower - value ? lower : value + step;
  }

  // The move to a bound that is no further than `hair`, or 0.
  double to_bound(double hair) const {
    const double up = upper - value, down = value - lower;
    return std::min(up, down) > hair ? 0 : up < down ? up : -down;
  }
};

// Rounding in the sum of the variables can leave one short of its bound, by up to this share of all
// their sizes. It would pass for free, and pin the intercept.
inline constexpr double kHair = 0x1p-44;

inline constexpr Index kMostGroups = 2;

struct Dual {
  std::vector<Variable> variables;  // by position, which copies share; regression has two a row
  Index groups = 1;
};

}  // namespace widemargin
