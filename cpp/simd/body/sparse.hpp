// A sparse row against dense vectors. Partial sums keep the additions out of each other's way.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

template <class Real>
constexpr int kLineVectors = kLineLanes<Real> / kLanes<Real>;

template <class Real>
void sparse_dot(const Index* columns, const Real* values, Index size, const Real* vector,
                Real* out) {
  Real sums[4] = {};
  Index e = 0;
  for (; e + 4 <= size; e += 4) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) sums[k] += values[e + k] * vector[columns[e + k]];
  }
  for (; e < size; ++e) sums[0] += values[e] * vector[columns[e]];
  *out = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Real>
void sparse_dots(const Index* columns, const Real* values, Index size, const Real* vectors,
                 Real* out) {
  Vector<Real> even[kLineVectors<Real>] = {}, odd[kLineVectors<Real>] = {};
  const auto add = [=](Vector<Real>(&sums)[kLineVectors<Real>], Index e) {
    const Real* const line = vectors + Size{columns[e]} * kLineLanes<Real>;
#pragma GCC unroll 4
    for (int v = 0; v < kLineVectors<Real>; ++v)
      sums[v] += values[e] * load(line + v * kLanes<Real>);
  };
  Index e = 0;
  for (; e + 2 <= size; e += 2) add(even, e), add(odd, e + 1);
  if (e < size) add(even, e);
#pragma GCC unroll 4
  for (int v = 0; v < kLineVectors<Real>; ++v) store(out + v * kLanes<Real>, even[v] + odd[v]);
}

template <class Real>
void sparse_axpys(const Index* columns, const Real* values, Index size, const Real* factors,
                  Real* vectors) {
  Vector<Real> steps[kLineVectors<Real>];
  __builtin_memcpy(steps, factors, sizeof steps);
  for (Index e = 0; e < size; ++e) {
    Real* const line = vectors + Size{columns[e]} * kLineLanes<Real>;
    const Real value = values[e];
#pragma GCC unroll 4
    for (int v = 0; v < kLineVectors<Real>; ++v) {
      store(line + v * kLanes<Real>, load(line + v * kLanes<Real>) + value * steps[v]);
    }
  }
}

}  // namespace
}  // namespace widemargin::simd
