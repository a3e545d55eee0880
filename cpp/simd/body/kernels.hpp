// Kernel values from squared distances.
#pragma once

#include "simd/body/elementary.hpp"

namespace widemargin::simd {
namespace {

// The kernel on four adjacent vectors of one row.
template <class Real, KernelKind kKind>
struct Quad {
  static constexpr int kVectors = 4, kWidth = kVectors * kLanes<Real>;
  Vector<Real> values[kVectors];

  Quad(const Kernel& kernel, const DistanceBlock<Real>& block, Index row, Index column) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Index j = column + v * kLanes<Real>;
      Vector<Real> value = load(block.rows[row] + j);
      if constexpr (kKind == KernelKind::linear) {
        value *= Real{-0.5};
      } else if constexpr (kKind == KernelKind::rbf) {
        value = max(value, Vector<Real>{});
        value = exp2<Real>(value * static_cast<Real>(-kernel.gamma * kLog2E));
      } else if constexpr (kKind != KernelKind::precomputed) {
        const Real half = static_cast<Real>(block.row_halves[row]);
        const Vector<Real> dot = (half + load(block.column_halves + j)) - value * Real{0.5};
        value = dot * static_cast<Real>(kernel.gamma) + static_cast<Real>(kernel.coef0);
        if constexpr (kKind == KernelKind::sigmoid) value = tanh<Real>(value);
      }
      values[v] = value;
    }
    if constexpr (kKind == KernelKind::polynomial) raise<Real>(values, kernel.degree);
  }
};

template <KernelKind kKind>
struct Kind {};

// Chooses the kernel outside the loops.
template <class Body>
void with_kind(KernelKind kind, Body body) {
  using enum KernelKind;
  switch (kind) {
    case linear:
      return body(Kind<linear>{});
    case polynomial:
      return body(Kind<polynomial>{});
    case rbf:
      return body(Kind<rbf>{});
    case sigmoid:
      return body(Kind<sigmoid>{});
    case precomputed:
      return body(Kind<precomputed>{});
  }
}

// sums += weight * values, in float64.
template <class Real>
void add_wide(double weight, Vector<Real> values, double* sums) {
  using Wide = Vector<double, kLanes<Real>>;
  Wide result;
  __builtin_memcpy(&result, sums, sizeof result);
  result += __builtin_convertvector(values, Wide) * weight;
  __builtin_memcpy(sums, &result, sizeof result);
}

template <class Real>
void apply(const Kernel& any_kernel, const DistanceBlock<Real>& any_block) {
  with_kind(any_kernel.kind, [&]<KernelKind kKind>(Kind<kKind>) {
    using Values = Quad<Real, kKind>;
    // Copies, which the stores below cannot alias.
    const Kernel kernel = any_kernel;
    const DistanceBlock<Real> block = any_block;
    for (Index row = 0; row < block.height; ++row) {
      for (Index column = 0; column < block.width; column += Values::kWidth) {
        const Values quad(kernel, block, row, column);
#pragma GCC unroll 4
        for (int v = 0; v < Values::kVectors; ++v) {
          store(block.rows[row] + column + v * kLanes<Real>, quad.values[v]);
        }
      }
    }
  });
}

template <class Real>
void accumulate(const Kernel& any_kernel, const DistanceBlock<Real>& any_block,
                const double* weights, double* sums) {
  // So few terms can be summed in float32 with an error like that of each term.
  constexpr Index kGroup = 8;
  with_kind(any_kernel.kind, [&]<KernelKind kKind>(Kind<kKind>) {
    using Values = Quad<Real, kKind>;
    const Kernel kernel = any_kernel;
    const DistanceBlock<Real> block = any_block;
    for (Index top = 0; top < block.height; top += kGroup) {
      const Index count = min(kGroup, block.height - top);
      Real narrow[kGroup];
      for (Index r = 0; r < count; ++r) narrow[r] = static_cast<Real>(weights[top + r]);
      for (Index column = 0; column < block.width; column += Values::kWidth) {
        Vector<Real> partial[Values::kVectors] = {};
        for (Index r = 0; r < count; ++r) {
          const Values quad(kernel, block, top + r, column);
          // Stored rows are too short for the processor to see them coming.
          const Real* const next = block.rows[min(top + kGroup + r, block.height - 1)] + column;
          for (Index j = 0; j < Values::kWidth; j += 64 / sizeof(Real))
            __builtin_prefetch(next + j);
#pragma GCC unroll 4
          for (int v = 0; v < Values::kVectors; ++v) partial[v] += quad.values[v] * narrow[r];
        }
#pragma GCC unroll 4
        for (int v = 0; v < Values::kVectors; ++v) {
          add_wide<Real>(1, partial[v], sums + column + v * kLanes<Real>);
        }
      }
    }
  });
}

template <class Real>
void add_scaled(double weight, const Real* __restrict values, double* __restrict sums, Index size) {
  for (Index j = 0; j < size; ++j) sums[j] += weight * values[j];
}

}  // namespace
}  // namespace widemargin::simd
