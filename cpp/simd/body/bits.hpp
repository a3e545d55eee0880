// Overlaps of levels 0 and 1.
//
// A row of the batch holds 32 features in a word. A strip holds one vector for each feature, with a
// bit for each of its rows. So a row's overlaps with a whole strip come from the vectors of its own
// features, and its zeros cost nothing. They are counted in nibbles, and those are summed in bytes.
//
// Bit 8 k + 4 h + p of lane l belongs to row ((2 p + h) * 4 + k) * lanes + l of the strip.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

// One row of a batch against the strips.
template <class Real>
class BitRow {
 public:
  using Word = std::uint32_t;
  static constexpr int kStrip = 32 * kLanes<Word>;

  BitRow(const Batch& batch, Index row, const Strips& strips, Real* out)
      : strips_(strips),
        words_(static_cast<const Word*>(batch.words[row])),
        term_(static_cast<const Word*>(batch.terms)[row]),
        out_(out) {}

  // Writes the values up to `end`, a multiple of the lanes.
  [[gnu::always_inline]] void measure(Size end) {
    list_features();
    if (is_listed()) return sweep<true, true>(end);
    sweep<true, false>(end);
    for (list_features(); !is_listed(); list_features()) sweep<false, false>(end);
    sweep<false, true>(end);
  }

 private:
  static constexpr int kMostInNibble = 15, kMostInByte = 255;

  bool is_listed() const { return next_word_ == strips_.width; }

  // As many more of them as a byte can count.
  void list_features() {
    int count = 0;
    for (; !is_listed() && count + 32 <= kMostInByte; ++next_word_) {
      for (Word bits = words_[next_word_]; bits != 0; bits &= bits - 1) {
        offsets_[count++] = (32 * next_word_ + __builtin_ctz(bits)) * kLanes<Word>;
      }
    }
    count_ = count;
  }

  template <bool kIsFirst, bool kIsLast>
  void sweep(Size end) const {
    for (Size first = 0; first < end; first += kStrip) {
      if (end - first > kStrip / 4) {
        count<4, kIsFirst, kIsLast>(first, end);
      } else {
        count<1, kIsFirst, kIsLast>(first, end);
      }
    }
  }

  // Takes in the listed features, for so many quarters of a strip. Until the last are in, the
  // output holds whole numbers.
  template <int kQuarters, bool kIsFirst, bool kIsLast>
  [[gnu::always_inline]] void count(Size first, Size end) const {
    const Word* const strip = static_cast<const Word*>(strips_.words) + first * strips_.width;
    Vector<Word> bytes[2 * kQuarters] = {};
    for (int from = 0; from < count_; from += kMostInNibble) {
      Vector<Word> nibbles[kQuarters] = {};
      for (int f = from; f < min(from + kMostInNibble, count_); ++f) {
        const Vector<Word> bits = load(strip + offsets_[f]);
#pragma GCC unroll 4
        for (int p = 0; p < kQuarters; ++p) nibbles[p] += bits >> p & 0x11111111;
      }
#pragma GCC unroll 8
      for (int b = 0; b < 2 * kQuarters; ++b) bytes[b] += nibbles[b / 2] >> b % 2 * 4 & 0x0f0f0f0f;
    }

    const Word *const terms = static_cast<const Word*>(strips_.terms), term = term_;
    const Real scale = static_cast<Real>(strips_.scale);
    Real* const out = out_;
#pragma GCC unroll 32
    for (int v = 0; v < 8 * kQuarters; ++v) {
      const Size j = first + v * kLanes<Word>;
      if (j >= end) return;
      const Vector<Word> sum = bytes[v / 4] >> v % 4 * 8 & 0xff;
      const Vector<Word> whole = (kIsFirst ? term + load(terms + j) : Vector<Word>{}) - (sum + sum);
      convert<Real, std::int32_t>(bit_cast<Vector<std::int32_t>>(whole), [=](int k, auto values) {
        if constexpr (!kIsFirst) values += load(out + j + k);
        store(out + j + k, kIsLast ? values * scale : values);
      });
    }
  }

  const Strips& strips_;
  const Word* const words_;
  const Word term_;
  Real* const out_;
  Size next_word_ = 0, offsets_[kMostInByte];
  int count_ = 0;
};

template <class Real>
void measure_bits(const Batch& batch, const Strips& strips, Real* const* out) {
  const Size end = round_up(strips.size, kLanes<std::uint32_t>);
  for (Index r = 0; r < batch.size; ++r) {
    BitRow<Real>(batch, r, strips, out[r]).measure(end);
    clear_padding(out[r], end);
  }
}

constexpr Product kBits{.features_per_word = 32,
                        .strip = BitRow<float>::kStrip,
                        .signed_strips = false,
                        .cycles_per_word = 6.0f / kLanes<std::uint32_t>,
                        .to_float = measure_bits<float>,
                        .to_double = measure_bits<double>};

}  // namespace
}  // namespace widemargin::simd
