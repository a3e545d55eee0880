// Pieces of small float32 matrices that stay in the cache, and so are read without packing.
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

template <Quantity kQuantity>
constexpr Distance kDistance{sum_tile<kQuantity>, pull<kQuantity>};

}  // namespace
}  // namespace widemargin::simd
