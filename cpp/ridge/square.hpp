// Products and inverses of float32 matrices of a few hundred rows, which LAPACK serves slowly.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"

namespace widemargin::ridge {

// A tile may read a few rows and columns past the edge. Those never reach an entry within it.
struct Floats : Block<float> {
  Floats(Index height, Index width) : Block(height + simd::kTileRows, width) {
    std::fill_n((*this)[0], (height + simd::kTileRows) * stride(), 0.0f);
  }
};

struct Span {
  Index first, end;

  // As a function of the tile, it is the same for all.
  Span operator()(auto...) const { return *this; }
};

// out[i][j] = factor * the sum over k of a[k][i] b[k][j], or of a distance's terms between them.
struct Sum {
  const Floats &a, &b, &out;
  float factor = 1;
  bool adds = false;  // to what `out` holds
  simd::SumTile* routine = simd::routines().tiles.products;

  // The tile at (i, j) sums over depth(i, j). Whole tiles are written, around columns(i).
  template <class Columns, class Depth>
  void over(Span rows, Columns columns, Depth depth) const {
    const Index width = 2 * simd::routines().vector_bytes / sizeof(float);
    for (Index i = rows.first; i < rows.end; i += simd::kTileRows) {
      const Span some = columns(i);
      for (Index j = some.first - some.first % width; j < some.end; j += width) {
        const auto [k, end] = depth(i, j);
        const simd::Strided left{a[k] + i, a.stride()}, right{b[k] + j, b.stride()};
        routine({left, right, out[i] + j, out.stride(), rows.end - i, end - k, factor, adds});
      }
    }
  }

  void whole(Index height, Index width, Index depth) const {
    over({0, height}, Span{0, width}, Span{0, depth});
  }

  void upper(Index size, Index depth) const {
    over({0, size}, [=](Index i) { return Span{i, size}; }, Span{0, depth});
  }
};

inline void transpose(const Floats& from, Index height, Index width, const Floats& to) {
  for (Index i = 0; i < height; ++i) {
    for (Index j = 0; j < width; ++j) to[j][i] = from[i][j];
  }
}

// From the upper triangle of a positive definite A to the whole of its inverse.
//
// The row operations that take A to its Cholesky factor R take the identity to W = R'^-1, and the
// inverse is W'W. The scratch matrix `w` must be 0 above its diagonal, and stays so.
inline void invert(const Floats& a, const Floats& w, Index size) {
  // Rounding may leave A short of positive definite.
  constexpr float kLeastPivot = 1e-6f;
  for (Index top = 0; top < size; top += simd::kTileRows) {
    const Span rows{top, std::min(top + simd::kTileRows, size)};
    const float least = kLeastPivot * a[top][top];
    Sum{a, w, w, -1}.over(rows, Span{0, top}, [=](Index, Index j) { return Span{j, top}; });
    Sum{a, a, a, -1, true}.over(rows, Span{top, size}, Span{0, top});
    for (Index i = top; i < rows.end; ++i) {
      float* __restrict const r = a[i], * __restrict const own = w[i];
      std::fill(own + top, own + i, 0.0f);
      own[i] = 1;
      for (Index k = top; k < i; ++k) {
        const float *const above = a[k], *const earlier = w[k], factor = above[i];
        for (Index j = i; j < size; ++j) r[j] -= factor * above[j];
        for (Index j = 0; j <= k; ++j) own[j] -= factor * earlier[j];
      }
      const float scale = 1 / std::sqrt(std::max(r[i], least));
      for (Index j = i; j < size; ++j) r[j] *= scale;
      for (Index j = 0; j <= i; ++j) own[j] *= scale;
    }
  }
  Sum{w, w, a}.over(
      {0, size}, [=](Index i) { return Span{i, size}; },
      [=](Index i, Index j) { return Span{std::max(i, j), size}; });
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) a[i][j] = a[j][i];
  }
}

}  // namespace widemargin::ridge
