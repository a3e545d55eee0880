// A sparse row against dense vectors. Several partial sums keep the additions out of each other's
// way.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

constexpr int kLineVectors = kLineLanes / kLanes<double>;

double sparse_dot(const Index* columns, const double* values, Index size, const double* vector) {
  double sums[4] = {};
  Index e = 0;
  for (; e + 4 <= size; e += 4) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) sums[k] += values[e + k] * vector[columns[e + k]];
  }
  for (; e < size; ++e) sums[0] += values[e] * vector[columns[e]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void sparse_dots(const Index* columns, const double* values, Index size, const double* vectors,
                 double* out) {
  Vector<double> even[kLineVectors] = {}, odd[kLineVectors] = {};
  const auto add = [=](Vector<double>(&sums)[kLineVectors], Index e) {
    const double* const line = vectors + Size{columns[e]} * kLineLanes;
#pragma GCC unroll 4
    for (int v = 0; v < kLineVectors; ++v) sums[v] += values[e] * load(line + v * kLanes<double>);
  };
  Index e = 0;
  for (; e + 2 <= size; e += 2) add(even, e), add(odd, e + 1);
  if (e < size) add(even, e);
#pragma GCC unroll 4
  for (int v = 0; v < kLineVectors; ++v) store(out + v * kLanes<double>, even[v] + odd[v]);
}

void sparse_axpys(const Index* columns, const double* values, Index size, const double* factors,
                  double* vectors) {
  Vector<double> steps[kLineVectors];
  __builtin_memcpy(steps, factors, sizeof steps);
  for (Index e = 0; e < size; ++e) {
    double* const line = vectors + Size{columns[e]} * kLineLanes;
    const double value = values[e];
#pragma GCC unroll 4
    for (int v = 0; v < kLineVectors; ++v) {
      store(line + v * kLanes<double>, load(line + v * kLanes<double>) + value * steps[v]);
    }
  }
}

}  // namespace
}  // namespace widemargin::simd
