// Blocks of squared distances: a tile of rows against a strip, with every sum in a register.
//
// A format says how two words multiply:
//   Word               what a lane holds
//   kFeatures          the features in a word
//   kRows, kVectors    the shape of a tile: its rows, and the vectors across a strip
//   kCycles            the cost of one step
//   step(sum, a, b)    adds the product of row word `a` and strip words `b`
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

// Integer sums wrap, and are right whenever the squared distance itself fits in 31 bits.
struct Integers {
  using Word = std::uint32_t;
  using Words = Vector<Word>;
  using Value = std::int32_t;
  static constexpr int kVectors = 4;
  static constexpr bool kIsDot = true;
  static constexpr bool kSignedStrips = false;
};

template <int kTileRows, int kStripVectors = 4>
struct Floats {
  using Word = float;
  using Value = float;
  static constexpr bool kIsDot = true, kSignedStrips = false;
  static constexpr int kFeatures = 1, kRows = kTileRows, kVectors = kStripVectors;
  static constexpr float kCycles = 0.5;
  static Vector<Word> step(Vector<Word> sum, Vector<Word> a, Vector<Word> b) { return sum + a * b; }
};

template <int kTileRows, int kStripVectors = 4>
struct Doubles {
  using Word = double;
  using Value = double;
  static constexpr bool kIsDot = false, kSignedStrips = false;
  static constexpr int kFeatures = 1, kRows = kTileRows, kVectors = kStripVectors;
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

// Some rows, with all that their sweep along the strips reads.
template <class Format, class Real>
class Tile {
 public:
  using Word = typename Format::Word;
  static constexpr int kRows = Format::kRows, kStrip = Format::kVectors * kLanes<Word>;

  // A short tile repeats its last row.
  Tile(const CodedRows& coded, const Index* rows, Index count, Real* const* out)
      : width_(coded.width), scale_(static_cast<Real>(coded.scale)) {
    for (int r = 0; r < kRows; ++r) {
      const Size row = rows[min(r, count - 1)];
      words_[r] = static_cast<const Word*>(coded.words) + row * width_;
      nonzero_[r] = coded.nonzero + row * ((width_ + 63) / 64);
      terms_[r] = static_cast<const Word*>(coded.terms)[row];
      extras_[r] = static_cast<Real>(coded.extras[row]);
      out_[r] = out[min(r, count - 1)];
    }
  }

  [[gnu::always_inline]] void measure(const Strips<Real>& strips, Size first) const {
    const Word* const strip = static_cast<const Word*>(strips.words) + first * width_;
    Vector<Word> sums[kRows][Format::kVectors] = {};
    for (Size chunk = 0; 64 * chunk < width_; ++chunk) {
      // A word that is zero in every row of the tile adds nothing to a dot product.
      std::uint64_t live = 0;
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) live |= nonzero_[r][chunk];
      for (; live != 0; live &= live - 1) {
        const Size word = 64 * chunk + __builtin_ctzll(live);
        const Word* const column = strip + word * kStrip;
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const Vector<Word> a = splat(words_[r][word]);
#pragma GCC unroll 4
          for (int v = 0; v < Format::kVectors; ++v) {
            sums[r][v] = Format::step(sums[r][v], a, load(column + v * kLanes<Word>));
          }
        }
      }
    }

    const Word* const terms = static_cast<const Word*>(strips.terms) + first;
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Format::kVectors; ++v) {
        const int j = v * kLanes<Word>;
        Vector<Word> squares = sums[r][v];
        if constexpr (Format::kIsDot) squares = (terms_[r] + load(terms + j)) - (squares + squares);
        store_scaled<Real, Value>(bit_cast<Vector<Value>>(squares), scale_, extras_[r],
                                  strips.extras + first + j, out_[r] + first + j);
      }
    }
  }

 private:
  using Value = typename Format::Value;

  const Size width_;
  const Real scale_;
  const Word* words_[kRows];
  const std::uint64_t* nonzero_[kRows];
  Word terms_[kRows];
  Real extras_[kRows];
  Real* out_[kRows];
};

template <class Format, class Real>
void distances(const CodedRows& coded, const Index* rows, Index count,
               const Strips<Real>& any_strips, Real* const* out) {
  using Rows = Tile<Format, Real>;
  // A band of strips stays in the second-level cache while every tile passes over it.
  constexpr Size kBandBytes = 160 << 10;
  const Strips<Real> strips = any_strips;  // A copy, which the stores cannot alias.
  const Size strip_bytes = sizeof(typename Format::Word) * Rows::kStrip * (coded.width + 1);
  const Size band = Rows::kStrip * max<Size>(kBandBytes / strip_bytes, 1);
  const Size end = (strips.size + kPadding - 1) / kPadding * kPadding;
  for (Size left = 0; left < end; left += band) {
    for (Index top = 0; top < count; top += Format::kRows) {
      const Rows tile(coded, rows + top, count - top, out + top);
      for (Size first = left; first < min(left + band, end); first += Rows::kStrip) {
        tile.measure(strips, first);
      }
    }
  }
}

template <class Format>
constexpr Product product() {
  using Word = typename Format::Word;
  return {.features_per_word = Format::kFeatures,
          .word_bytes = sizeof(Word),
          .strip = Format::kVectors * kLanes<Word>,
          .signed_strips = Format::kSignedStrips,
          .cycles_per_word = Format::kCycles / kLanes<Word>,
          .to_float = distances<Format, float>,
          .to_double = distances<Format, double>};
}

}  // namespace
}  // namespace widemargin::simd
