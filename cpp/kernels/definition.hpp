// A kernel is a struct with:
//   kName, kQuantity            its name in Python, and its base quantity
//   apply(values, operands)     turns some vectors of base values into its own, within 8 roundings
//   sensitivity(parameters, range)
//
// It is compiled once for each width of vector, under the rules of simd/body/vectors.hpp.
#pragma once

#include "kernels/routines.hpp"
#include "simd/body/elementary.hpp"

namespace widemargin::kernels {
namespace {

using simd::Vector;

template <class Real>
struct Operands {
  const Parameters& parameters;
  const BaseBlock<Real>& block;
  Index row, column;

  // A parameter, or a multiple of one, in the precision of the values.
  Real gamma(double factor = 1) const { return static_cast<Real>(parameters.gamma * factor); }
  Real coef0() const { return static_cast<Real>(parameters.coef0); }
  // x.x + z.z, for vector v of the values.
  Vector<Real> squared_norms(int v) const {
    return static_cast<Real>(block.row_norms[row]) +
           simd::load(block.column_norms + column + v * simd::kLanes<Real>);
  }
};

// The base value itself.
struct Identity {
  template <class Real, int kCount>
  static void apply(Vector<Real> (&)[kCount], const Operands<Real>&) {}

  static Sensitivity sensitivity(const Parameters&, const Range& range) {
    return {.magnitude = range.size, .slope = 1, .log_slope = range.size};
  }
};

// exp(-gamma d) of a distance d.
struct Exponential {
  template <class Real, int kCount>
  static void apply(Vector<Real> (&values)[kCount], const Operands<Real>& operands) {
    for (Vector<Real>& d : values) d = simd::exp2<Real>(d * operands.gamma(-simd::kLog2E));
  }

  // t exp(-t) is at most 1 / e, and t exp(-t / 2) twice that.
  static Sensitivity sensitivity(const Parameters& parameters, const Range&) {
    return {.magnitude = 1, .slope = parameters.gamma, .log_slope = 0.368, .decays = true};
  }
};

}  // namespace
}  // namespace widemargin::kernels
