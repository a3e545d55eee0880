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

}  // namespace
}  // namespace widemargin::kernels
