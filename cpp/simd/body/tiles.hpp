// Pieces of small matrices that stay in the cache, and so are read without packing.
#pragma once

#include "simd/body/terms.hpp"

namespace widemargin::simd {
namespace {

template <Quantity kQuantity>
void sum_tile(const TileSum& tile) {
  constexpr int kStep = kLanes<float>;
  Vector<float> sums[kTileRows][2] = {};
  const float *a = tile.a.values, *b = tile.b.values;
  for (Index k = 0; k < tile.depth; ++k, a += tile.a.stride, b += tile.b.stride) {
    const Vector<float> left = load(b), right = load(b + kStep);
#pragma GCC unroll 8
    for (int r = 0; r < kTileRows; ++r) {
      sums[r][0] += term<kQuantity, float>(splat(a[r]), left);
      sums[r][1] += term<kQuantity, float>(splat(a[r]), right);
    }
  }
  const TileSum own = tile;  // A copy, which the stores cannot alias.
#pragma GCC unroll 8
  for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 2
    for (int v = 0; v < 2; ++v) {
      float* const out = own.out + r * own.stride + v * kStep;
      if (r >= own.height) return;
      store(out, own.factor * sums[r][v] + (own.adds ? load(out) : Vector<float>{}));
    }
  }
}

// Equal values take either sign, since whatever moves one of them moves the other.
template <Quantity kQuantity>
void pull(Strided weights, const float* x, Index top, Index end, float* gradient) {
  using Bits = Mask<float>;
  const Bits sign = bit_cast<Bits>(splat(-0.0f));
  Vector<float> own[kPulledRows], sums[kPulledRows] = {};
  for (int r = 0; r < kPulledRows; ++r) own[r] = splat(x[top + r]);
  for (Index j = top - top % kLanes<float>; j < end; j += kLanes<float>) {
    Vector<float> others = load(gradient + j);
#pragma GCC unroll 4
    for (int r = 0; r < kPulledRows; ++r) {
      const Vector<float> gap = own[r] - load(x + j),
                          w = load(weights.values + r * weights.stride + j);
      const Vector<float> force =
          kQuantity == Quantity::manhattan
              ? bit_cast<Vector<float>>(bit_cast<Bits>(w) ^ (bit_cast<Bits>(gap) & sign))
              : w * gap;
      sums[r] += force;
      others -= force;
    }
    store(gradient + j, others);
  }
  for (int r = 0; r < kPulledRows; ++r) gradient[top + r] += total<float>(sums[r]);
}

// One operation and a sum a term: |a - b| = 2 max(a, b) - a - b, and (a - b)^2 = a^2 + b^2 - 2ab.
template <Quantity kQuantity, int kRows>
void overlap(const Overlaps& any) {
  constexpr int kStep = kLanes<double>, kVectors = kRows == 1 ? 4 : 2;
  constexpr bool kIsManhattan = kQuantity == Quantity::manhattan;
  const auto [queries, query_halves, strips, halves, width, height, out] = any;
  for (Size j = 0; j < height; j += kVectors * kStep) {
    const float* strip = strips + (j - j % kStripRows) * width + j % kStripRows;
    Vector<double> sums[kRows][kVectors] = {};
    for (Size c = 0; c < width; ++c, strip += kStripRows) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const Vector<double> b = load_as<double>(strip + v * kStep);
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
          const Vector<double> a = splat(queries[r * width + c]);
          sums[r][v] = kIsManhattan ? sums[r][v] + max(a, b) : sums[r][v] + a * b;
        }
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const Vector<double> half = sums[r][v] - (query_halves[r] + load(halves + j + v * kStep));
        store(out[r] + j + v * kStep, max(half * (kIsManhattan ? 2 : -2), Vector<double>{}));
      }
    }
  }
}

template <Quantity kQuantity>
constexpr Distance kDistance{overlap<kQuantity, 1>, overlap<kQuantity, kQueriesAtOnce>,
                             sum_tile<kQuantity>, pull<kQuantity>};

}  // namespace
}  // namespace widemargin::simd
