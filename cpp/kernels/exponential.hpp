// The kernels exp(-gamma d) of a distance d.
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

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

// The Gaussian kernel: exp(-gamma |x - z|^2)
struct Rbf : Exponential {
  static constexpr const char* kName = "rbf";
  static constexpr Quantity kQuantity = Quantity::sqeuclidean;
};

// The Laplacian kernel: exp(-gamma * the sum of |x - z|)
struct Laplacian : Exponential {
  static constexpr const char* kName = "laplacian";
  static constexpr Quantity kQuantity = Quantity::manhattan;
};

// The chi-squared kernel: exp(-gamma * the sum of (x - z)^2 / (x + z))
struct Chi2 : Exponential {
  static constexpr const char* kName = "chi2";
  static constexpr Quantity kQuantity = Quantity::chi2;
};

}  // namespace
}  // namespace widemargin::kernels
