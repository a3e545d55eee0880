#pragma once

#include <cstddef>
#include <cstdint>

namespace widemargin {

// A row, column or variable number. Products of two of them need `Size`.
using Index = std::int32_t;
using Size = std::ptrdiff_t;

// Vector routines read and write whole multiples of this many values.
inline constexpr Index kPadding = 64;

// What a kernel or a metric is a function of. Each column may carry a weight on its term.
enum class Quantity {
  dot,          // the sum of x z
  sqeuclidean,  // the sum of (x - z)^2
  manhattan,    // the sum of |x - z|
  chi2,         // the sum of (x - z)^2 / (x + z), for values that are not negative
  chebyshev,    // the largest |x - z|
  given,        // the entries of a matrix that the caller computed
};

inline constexpr int kComputedQuantities = static_cast<int>(Quantity::given);

inline constexpr double kInfinity = __builtin_inf();

// The most by which one operation rounds, as a share of its result.
template <class Real>
inline constexpr double kRoundoff = sizeof(Real) == 4 ? 0x1p-24 : 0x1p-53;

}  // namespace widemargin
