// One column's term of each quantity, for numbers and vectors alike.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

template <Quantity kQuantity, class Real, class V>
[[gnu::always_inline]] inline V term(V a, V b) {
  using enum Quantity;
  if constexpr (kQuantity == dot) {
    return a * b;
  } else if constexpr (kQuantity == sqeuclidean) {
    return (a - b) * (a - b);
  } else if constexpr (kQuantity == chi2) {
    // Two zeros give 0.
    constexpr Real kTiny = sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022;
    return (a - b) * ((a - b) / (a + (b + kTiny)));
  } else {
    return magnitude<Real>(a - b);
  }
}

template <Quantity kQuantity, class V>
[[gnu::always_inline]] inline V combine(V a, V b) {
  return kQuantity == Quantity::chebyshev ? max(a, b) : a + b;
}

}  // namespace
}  // namespace widemargin::simd
