// The Matern 3/2 kernel: (1 + r) exp(-r), where r^2 = 3 gamma |x - z|^2
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Matern {
  static constexpr const char* kName = "matern";
  static constexpr Quantity kQuantity = Quantity::sqeuclidean;

  template <class Real, int kCount>
  static void apply(Vector<Real> (&values)[kCount], const Operands<Real>& operands) {
    // exp2 stops falling here, so 1 + r must stop rising.
    constexpr Real kFar = static_cast<Real>(-simd::Exp2Series<Real>::kFloor * simd::kLn2);
    for (Vector<Real>& d : values) {
      const Vector<Real> squared = simd::max(d, Vector<Real>{}) * operands.gamma(3);
      const Vector<Real> r = simd::min(simd::sqrt<Real>(squared), simd::splat(kFar));
      d = (1 + r) * simd::exp2<Real>(r * static_cast<Real>(-simd::kLog2E));
    }
  }

  // The slope in d is -1.5 gamma exp(-r), and r^2 exp(-r) is at most 4 / e^2, and 1.02 sqrt(f).
  static Sensitivity sensitivity(const Parameters& parameters, const Range&) {
    return {.magnitude = 1, .slope = 1.5 * parameters.gamma, .log_slope = 0.542, .decays = true};
  }
};

}  // namespace
}  // namespace widemargin::kernels
