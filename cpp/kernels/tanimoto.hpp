// The Tanimoto kernel: x.z / (x.x + z.z - x.z), and 1 for two rows of zeros
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Tanimoto {
  static constexpr const char* kName = "tanimoto";
  static constexpr Quantity kQuantity = Quantity::dot;

  template <class Real, int kCount>
  static void apply(Vector<Real> (&values)[kCount], const Operands<Real>& operands) {
    for (int v = 0; v < kCount; ++v) {
      const Vector<Real> norms = operands.squared_norms(v);
      values[v] = norms == 0 ? simd::splat<Real>(1) : values[v] / (norms - values[v]);
    }
  }

  // With s = x.x + z.z, which is at least 2 |x| |z|, the slope s / (s - x.z)^2 is at most 4 / s.
  // Rounding in s counts as much again.
  static Sensitivity sensitivity(const Parameters&, const Range& range) {
    return {.magnitude = 1, .slope = 4 / range.least_squared_norm, .log_slope = 4};
  }
};

}  // namespace
}  // namespace widemargin::kernels
