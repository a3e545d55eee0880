// The sigmoid kernel: tanh(gamma x.z + coef0)
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Sigmoid {
  static constexpr const char* kName = "sigmoid";
  static constexpr Quantity kQuantity = Quantity::dot;

  template <class Real, int kCount>
  static void apply(Vector<Real> (&values)[kCount], const Operands<Real>& operands) {
    for (Vector<Real>& dot : values)
      dot = simd::tanh<Real>(dot * operands.gamma() + operands.coef0());
  }

  static Sensitivity sensitivity(const Parameters& parameters, const Range& range) {
    const double argument = parameters.gamma * range.size + __builtin_fabs(parameters.coef0);
    return {
        .magnitude = simd::min(argument, 1.0), .slope = parameters.gamma, .log_slope = argument};
  }
};

}  // namespace
}  // namespace widemargin::kernels
