// Blocks of squared distances: a tile of rows against a strip, with every sum in a register.
//
// A format says how two words multiply:
//   Word               what a lane holds
//   kFeatures, kRows   the features in a word, and the rows in a tile
//   kCycles            the cost of one step
//   step(sum, a, b)    adds the product of row word `a` and strip words `b`
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

constexpr int kStripVectors = 4;

// Integer sums wrap, and are right whenever the squared distance itself fits in 31 bits.
struct Integers {
  using Word = std::uint32_t;
  using Words = Vector<Word>;
  using Value = std::int32_t;
  static constexpr bool kIsDot = true;
  static constexpr bool kSignedStrips = false;
};

template <int kTileRows>
struct Floats {
  using Word = float;
  using Value = float;
  static constexpr bool kIsDot = true, kSignedStrips = false;
  static constexpr int kFeatures = 1, kRows = kTileRows;
  static constexpr float kCycles = 0.5;
  static Vector<Word> step(Vector<Word> sum, Vector<Word> a, Vector<Word> b) { return sum + a * b; }
};

template <int kTileRows>
struct Doubles {
  using Word = double;
  using Value = double;
  static constexpr bool kIsDot = false, kSignedStrips = false;
  static constexpr int kFeatures = 1, kRows = kTileRows;
  static constexpr float kCycles = 1;
  static Vector<Word> step(Vector<Word> sum, Vector<Word> a, Vector<Word> b) {
    return sum + (a - b) * (a - b);
  }
};

// out = scale * values + (extra + extras)
template <class Real, class Value>
void store_scaled(Vector<Value> values, Real scale, Real extra, const Real* extras, Real* out) {
  using Wide = Vector<Real, kLanes<Value>>;
  Wide result;
  __builtin_memcpy(&result, extras, sizeof result);
  result = __builtin_convertvector(values, Wide) * scale + (result + extra);
  __builtin_memcpy(out, &result, sizeof result);
}

template <class Format, class Real>
void tile(const CodedRows& coded, const Index (&rows)[Format::kRows], const Strips<Real>& strips,
          Index first, Real* const (&out)[Format::kRows]) {
  using Word = typename Format::Word;
  using Value = typename Format::Value;
  constexpr int kRows = Format::kRows, kStrip = kStripVectors * kLanes<Word>;
  const Size width = coded.width, mask_width = (width + 63) / 64;
  const Word* strip = static_cast<const Word*>(strips.words) + first * width;
  const Word* words[kRows];
  for (int r = 0; r < kRows; ++r)
    words[r] = static_cast<const Word*>(coded.words) + rows[r] * width;

  Vector<Word> sums[kRows][kStripVectors] = {};
  for (Size chunk = 0; chunk < mask_width; ++chunk) {
    // A word that is zero in every row of the tile adds nothing to a dot product.
    std::uint64_t live = 0;
    for (int r = 0; r < kRows; ++r) live |= coded.nonzero[rows[r] * mask_width + chunk];
    for (; live != 0; live &= live - 1) {
      const Size word = chunk * 64 + __builtin_ctzll(live);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Vector<Word> a = splat(words[r][word]);
#pragma GCC unroll 4
        for (int v = 0; v < kStripVectors; ++v) {
          sums[r][v] = Format::step(sums[r][v], a, load(strip + word * kStrip + v * kLanes<Word>));
        }
      }
    }
  }

  const Real scale = static_cast<Real>(coded.scale);
  const Word* terms = static_cast<const Word*>(strips.terms);
  const Real* extras = strips.extras;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    const Word term = static_cast<const Word*>(coded.terms)[rows[r]];
    const Real extra = static_cast<Real>(coded.extras[rows[r]]);
#pragma GCC unroll 4
    for (int v = 0; v < kStripVectors; ++v) {
      const Index column = first + v * kLanes<Word>;
      Vector<Word> squares = sums[r][v];
      if constexpr (Format::kIsDot) squares = (term + load(terms + column)) - (squares + squares);
      store_scaled<Real, Value>(bit_cast<Vector<Value>>(squares), scale, extra, extras + column,
                                out[r] + column);
    }
  }
}

template <class Format, class Real>
void distances(const CodedRows& coded, const Index* rows, Index count, const Strips<Real>& strips,
               Real* const* out) {
  constexpr int kStrip = kStripVectors * kLanes<typename Format::Word>;
  const Index end = (strips.size + kPadding - 1) / kPadding * kPadding;
  for (Index first = 0; first < end; first += kStrip) {
    for (Index top = 0; top < count; top += Format::kRows) {
      // A short tile repeats its last row.
      Index tile_rows[Format::kRows];
      Real* tile_out[Format::kRows];
      for (int r = 0; r < Format::kRows; ++r) {
        tile_rows[r] = rows[min(top + r, count - 1)];
        tile_out[r] = out[min(top + r, count - 1)];
      }
      tile<Format>(coded, tile_rows, strips, first, tile_out);
    }
  }
}

template <class Format>
constexpr Product product() {
  using Word = typename Format::Word;
  return {.features_per_word = Format::kFeatures,
          .word_bytes = sizeof(Word),
          .strip = kStripVectors * kLanes<Word>,
          .signed_strips = Format::kSignedStrips,
          .cycles_per_word = Format::kCycles / kLanes<Word>,
          .to_float = distances<Format, float>,
          .to_double = distances<Format, double>};
}

}  // namespace
}  // namespace widemargin::simd
