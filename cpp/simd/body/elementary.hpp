// Vector exp2, tanh, square roots and powers.
//
// exp2 splits x into a whole number n and |r| <= 1/2, sums a power series for 2^r, and adds n to
// the exponent. The series is cut below a tenth of a unit in the last place. With rounding, exp2
// is within 2 units, and tanh within 3 units of 1 (a unit is 2^-23 or 2^-52).
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

constexpr double kLn2 = 0.693147180559945309417, kLog2E = 1 / kLn2;

template <class Real>
struct Exp2Series {
  static constexpr bool kSingle = sizeof(Real) == 4;
  static constexpr int kDegree = kSingle ? 6 : 13;
  static constexpr int kMantissaBits = kSingle ? 23 : 52;
  // Smaller results are raised to this power of 2: it changes no sum, and keeps every product
  // with a coefficient clear of the slow subnormal numbers.
  static constexpr Real kFloor = kSingle ? -60 : -500;

  Real coefficients[kDegree + 1];

  constexpr Exp2Series() {
    double term = 1;
    for (int k = 0; k <= kDegree; ++k) {
      coefficients[k] = static_cast<Real>(term);
      term *= kLn2 / (k + 1);
    }
    // A minimax fit of the higher terms spares float32 a seventh.
    constexpr double kFitted[] = {0.240226475, 0.0555036225, 0.00961852631, 0.00133901617,
                                  0.000153211546};
    for (int k = 2; kSingle && k <= kDegree; ++k)
      coefficients[k] = static_cast<Real>(kFitted[k - 2]);
  }
};

// 2^x = power * (1 + excess)
template <class Real>
struct Exp2 {
  Vector<Real> power, excess;
};

// For x up to 1.
template <class Real>
Exp2<Real> split_exp2(Vector<Real> x) {
  using Series = Exp2Series<Real>;
  constexpr Series kSeries;
  // Adding this rounds to a whole number, and leaves it, biased as an exponent, in the low bits.
  constexpr Real kShifter =
      static_cast<Real>((3LL << (Series::kMantissaBits - 1)) + (Series::kSingle ? 127 : 1023));
  x = at_least(x, Series::kFloor);
  const Vector<Real> shifted = x + kShifter;
  const Vector<Real> r = x - (shifted - kShifter);
  Vector<Real> sum = splat(kSeries.coefficients[Series::kDegree]);
#pragma GCC unroll 16
  for (int k = Series::kDegree - 1; k >= 1; --k) sum = sum * r + kSeries.coefficients[k];
  return {bit_cast<Vector<Real>>(bit_cast<Mask<Real>>(shifted) << Series::kMantissaBits), sum * r};
}

template <class Real>
Vector<Real> exp2(Vector<Real> x) {
  const auto [power, excess] = split_exp2<Real>(x);
  return power * excess + power;
}

// tanh |x| = -m / (m + 2) with m = exp(-2 |x|) - 1, which keeps its precision near 0.
template <class Real>
Vector<Real> tanh(Vector<Real> x) {
  const auto [power, excess] = split_exp2<Real>(max(x, -x) * static_cast<Real>(-2 * kLog2E));
  const Vector<Real> m = power * excess + (power - 1);
  const Vector<Real> negative = m / (m + 2);
  return x < 0 ? negative : -negative;
}

// Compilers take the root of a float32 lane in float32, which gives the same bits.
template <class Real>
Vector<Real> sqrt(Vector<Real> x) {
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes<Real>; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

// Raises each of several vectors, so that one walk over the exponent's bits serves them all.
template <class Real, int kCount>
[[gnu::always_inline]] inline void raise(Vector<Real> (&values)[kCount], int exponent) {
  Vector<Real> bases[kCount];
  for (int i = 0; i < kCount; ++i) bases[i] = values[i];
  if (exponent == 0) {
    for (auto& value : values) value = splat<Real>(1);
    return;
  }
  for (int bit = 30 - __builtin_clz(exponent); bit >= 0; --bit) {
    for (auto& value : values) value *= value;
    if (exponent >> bit & 1) {
      for (int i = 0; i < kCount; ++i) values[i] *= bases[i];
    }
  }
}

}  // namespace
}  // namespace widemargin::simd
