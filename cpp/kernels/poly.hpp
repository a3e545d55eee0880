// The polynomial kernel: (gamma x.z + coef0)^degree
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Poly {
  static constexpr const char* kName = "poly";
  static constexpr Quantity kQuantity = Quantity::dot;

  template <class Real, int kCount>
  static void apply(Vector<Real> (&values)[kCount], const Operands<Real>& operands) {
    for (Vector<Real>& dot : values) dot = dot * operands.gamma() + operands.coef0();
    simd::raise<Real>(values, operands.parameters.degree);
  }

  static Sensitivity sensitivity(const Parameters& parameters, const Range& range) {
    const auto [gamma, coef0, degree] = parameters;
    const double argument = gamma * range.size + __builtin_fabs(coef0);
    const double derivative = degree * __builtin_pow(argument, simd::max(degree - 1, 0));
    return {.magnitude = __builtin_pow(argument, degree),
            .slope = derivative * gamma,
            .log_slope = derivative * argument};
  }
};

}  // namespace
}  // namespace widemargin::kernels
