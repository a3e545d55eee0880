// The passes that choose among values: the two of an SMO step, and filters.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

// The least of the values offered, with ties going to the lowest position. Positions are kept as
// floating-point numbers, which are exact for any working set.
template <class Real>
class ArgMin {
 public:
  ArgMin() {
    for (int lane = 0; lane < kLanes<Real>; ++lane) next_[lane] = static_cast<Real>(lane);
  }

  void offer(Vector<Real> values) {
    where_ = values < best_ ? next_ : where_;
    best_ = min(values, best_);
    next_ += static_cast<Real>(kLanes<Real>);
  }

  Real value() const { return least<Real>(best_); }

  Index position() const {
    return static_cast<Index>(least<Real>(best_ == value() ? where_ : next_));
  }

 private:
  Vector<Real> best_ = splat(kInfinity<Real>), where_{}, next_{};
};

template <class Real>
Extremes advance(const Gradient<Real>& gradient, Real step, const Real* rising,
                 const Real* falling) {
  const auto [values, up_barrier, down_barrier, size] = gradient;
  ArgMin<Real> lowest;
  Vector<Real> highest = splat(-kInfinity<Real>);
  for (Index j = 0; j < size; j += kLanes<Real>) {
    const Vector<Real> g = load(values + j) + step * (load(rising + j) - load(falling + j));
    store(values + j, g);
    lowest.offer(g + load(up_barrier + j));
    highest = max(g - load(down_barrier + j), highest);
  }
  return {lowest.position(), static_cast<double>(greatest<Real>(highest)) - lowest.value()};
}

// A step on (i, j) lowers the objective by slope^2 / (2 curvature).
template <class Real>
Index partner(const Gradient<Real>& gradient, Index i, const Real* row, const Real* diagonal) {
  ArgMin<Real> best;
  for (Index j = 0; j < gradient.size; j += kLanes<Real>) {
    const Vector<Real> rise = load(gradient.values + j) - gradient.values[i];
    const Vector<Real> slope = at_least<Real>(rise - load(gradient.down_barrier + j), 0);
    const Vector<Real> curvature = (diagonal[i] + load(diagonal + j)) - 2 * load(row + j);
    best.offer(-slope * slope / at_least<Real>(curvature, kLeastCurvature));
  }
  return best.position();
}

template <class Real>
Real minimum(const Real* values, Index size) {
  Vector<Real> lowest = splat(kInfinity<Real>);
  for (Index j = 0; j < size; j += kLanes<Real>) lowest = min(lowest, load(values + j));
  return least<Real>(lowest);
}

// Writes the positions of the bits that test(j) gives for the vector from j on.
template <class Real, class Test>
Index find(Index size, Index* positions, Test test) {
  Index count = 0;
  for (Index first = 0; first < size; first += kPadding) {
    std::uint64_t found = 0;
#pragma GCC unroll 16
    for (Index j = 0; j < kPadding; j += kLanes<Real>) found |= test(first + j) << j;
    if (size - first < kPadding) found &= (std::uint64_t{1} << (size - first)) - 1;
    for (; found != 0; found &= found - 1) positions[count++] = first + __builtin_ctzll(found);
  }
  return count;
}

template <class Real>
Index below(const Real* values, Index size, Real limit, Index* positions) {
  return find<Real>(size, positions,
                    [=](Index j) { return at_most<Real>(load(values + j), splat(limit)); });
}

template <class Real>
Index below_each(const Real* values, Index size, const Real* limits, Index* positions) {
  return find<Real>(size, positions,
                    [=](Index j) { return at_most<Real>(load(values + j), load(limits + j)); });
}

Index cancelled(const SparseTerms& terms, Index* positions) {
  return find<double>(terms.size, positions, [terms](Index j) {
    const Vector<double> owns = terms.own + load(terms.owns + j);
    return at_most<double>(owns * (1 - kCancelled), -terms.factor * load(terms.overlaps + j));
  });
}

}  // namespace
}  // namespace widemargin::simd
