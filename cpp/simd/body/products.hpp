// Blocks of one quantity: a tile of rows against a strip, with every sum in a register.
//
// A format says how two words combine:
//   Word, Value           what a lane holds, and what its sum stands for
//   kIsOverlap            see `Product`
//   kFeatures             the features in a word
//   kRows, kVectors       the shape of a tile: its rows, and the vectors across a strip
//   kCycles               the cost of one step
//   step(sum, a, b)       takes in row word `a` and strip words `b`, and a weight if kIsWeighted
#pragma once

#include "simd/body/terms.hpp"

namespace widemargin::simd {
namespace {

// Integer sums wrap, and are right whenever the result itself fits in 31 bits and a sign.
struct Integers {
  using Word = std::uint32_t;
  using Words = Vector<Word>;
  using Value = std::int32_t;
  static constexpr int kVectors = 4;
  static constexpr bool kIsOverlap = true, kIsWeighted = false, kSignedStrips = false;
};

// |a - b| = a + b - 2 min(a, b). A product with ones sums the levels in a word.
template <class Format>
struct Minima : Format {
  using Words = Integers::Words;
  static constexpr bool kSignedStrips = false;
  static constexpr float kCycles = Format::kCycles + 0.5f;
  static Words step(Words sum, Words a, Words b) {
    using Levels = Vector<std::uint8_t>;
    constexpr std::uint32_t kOnes = Format::kFeatures == 4 ? 0x01010101 : 0x00010001;
    const auto least = bit_cast<Words>(min(bit_cast<Levels>(a), bit_cast<Levels>(b)));
    return Format::step(sum, least, splat(kOnes));
  }
};

// The tile that fills a processor's registers with floating-point sums.
struct Shape {
  int rows, vectors;
};

template <class Real, Quantity kQuantity, Shape kShape, bool kWeighted = false>
struct Reals {
  using Word = Real;
  using Value = Real;
  using Words = Vector<Real>;
  static constexpr bool kIsOverlap = sizeof(Real) == 4 && kQuantity == Quantity::dot;
  static constexpr bool kIsWeighted = kWeighted, kSignedStrips = false;
  // A term that takes more than one operation needs spare registers.
  static constexpr bool kIsOneOperation = kQuantity == Quantity::dot && !kWeighted;
  static constexpr int kFeatures = 1, kVectors = kShape.vectors;
  static constexpr int kRows = kShape.rows - (kShape.rows > 2 && !kIsOneOperation);
  static constexpr float kCycles = kQuantity == Quantity::chi2 ? 6 : kIsOneOperation ? 0.5f : 1.25f;

  static Words step(Words sum, Words a, Words b) {
    return combine<kQuantity>(sum, term<kQuantity, Real>(a, b));
  }
  static Words step(Words sum, Words a, Words b, Words weight) {
    return combine<kQuantity>(sum, weight * term<kQuantity, Real>(a, b));
  }
};

// Some rows of a batch, with all that their sweep along the strips reads.
template <class Format, class Real, int kVectors>
class Tile {
 public:
  using Word = typename Format::Word;
  static constexpr int kRows = kVectors == 1 ? 6 : Format::kRows;
  static constexpr int kStrip = Format::kVectors * kLanes<Word>;

  // A short tile repeats its last row.
  Tile(const Batch& batch, Index top, Real* const* out) {
    for (int r = 0; r < kRows; ++r) {
      const Index row = min(top + r, batch.size - 1);
      words_[r] = static_cast<const Word*>(batch.words[row]);
      out_[r] = out[row];
      if constexpr (Format::kIsOverlap) {
        nonzero_[r] = batch.nonzero[row];
        terms_[r] = static_cast<const Word*>(batch.terms)[row];
      }
    }
  }

  [[gnu::always_inline]] void measure(const Strips& strips, Size first) const {
    const Size within = kVectors == 1 ? first % kStrip : 0;
    const Word* const strip =
        static_cast<const Word*>(strips.words) + (first - within) * strips.width + within;
    Sums sums = {};
    if constexpr (Format::kIsOverlap) {
      for (Size chunk = 0; 64 * chunk < strips.width; ++chunk) {
        std::uint64_t live = 0;
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) live |= nonzero_[r][chunk];
        // Floats start each chunk from zero, which bounds their rounding far more tightly.
        const bool restarts = Word{1} / 2 != 0 && chunk > 0;
        Sums before;
        if (restarts) each([&](int r, int v) { before[r][v] = sums[r][v], sums[r][v] = Words{}; });
        for (; live != 0; live &= live - 1) {
          add(sums, strips, strip, 64 * chunk + __builtin_ctzll(live));
        }
        if (restarts) each([&](int r, int v) { sums[r][v] += before[r][v]; });
      }
    } else {
      for (Size word = 0; word < strips.width; ++word) add(sums, strips, strip, word);
    }
    write(sums, strips, first);
  }

 private:
  using Words = Vector<Word>;
  using Sums = Words[kRows][kVectors];

  template <class Body>
  [[gnu::always_inline]] static void each(Body body) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) body(r, v);
    }
  }

  [[gnu::always_inline]] void add(Sums& sums, [[maybe_unused]] const Strips& strips,
                                  const Word* strip, Size word) const {
    each([&](int r, int v) {
      const Words a = splat(words_[r][word]), b = load(strip + word * kStrip + v * kLanes<Word>);
      if constexpr (Format::kIsWeighted) {
        sums[r][v] = Format::step(sums[r][v], a, b, splat(strips.weights[word]));
      } else {
        sums[r][v] = Format::step(sums[r][v], a, b);
      }
    });
  }

  [[gnu::always_inline]] void write(const Sums& sums, const Strips& strips, Size first) const {
    using Value = typename Format::Value;
    const Real scale = static_cast<Real>(strips.scale);
    each([&](int r, int v) {
      const Size j = first + v * kLanes<Word>;
      Words sum = sums[r][v];
      if constexpr (Format::kIsOverlap) {
        sum = (terms_[r] + load(static_cast<const Word*>(strips.terms) + j)) - (sum + sum);
      }
      convert<Real, Value>(bit_cast<Vector<Value>>(sum), [&](int k, auto values) {
        store(out_[r] + j + k, Format::kIsOverlap ? values * scale : values);
      });
    });
  }

  const Word* words_[kRows];
  const std::uint64_t* nonzero_[kRows];
  Word terms_[kRows];
  Real* out_[kRows];
};

// Asks memory for some strips a little at a time, so that no tile waits for them. It leaves out the
// words that no row of the batch has.
template <class Format>
class Prefetcher {
 public:
  static constexpr Size kStrip = Format::kVectors * kLanes<typename Format::Word>;

  Prefetcher(const Batch& batch, const Strips& strips)
      : words_(static_cast<const char*>(strips.words)), width_(strips.width) {
    for (Size chunk = 0; chunk < kChunks; ++chunk) {
      const bool skips = Format::kIsOverlap && 64 * chunk < width_ && width_ <= 64 * kChunks;
      wanted_[chunk] = skips ? 0 : ~std::uint64_t{0};
      for (Index r = 0; skips && r < batch.size; ++r) wanted_[chunk] |= batch.nonzero[r][chunk];
    }
  }

  // Those of rows `first` to `end`, over so many calls.
  void aim(Size first, Size end, Size calls) {
    next_ = first / kStrip * width_;
    end_ = end / kStrip * width_;
    word_ = 0;
    share_ = (end_ - next_) / calls + 1;
  }

  void advance() {
    for (const Size last = min(next_ + share_, end_); next_ < last; ++next_) {
      if (wanted_[word_ / 64 % kChunks] >> word_ % 64 & 1) {
        for (Size line = 0; line < kWordBytes; line += 64) {
          __builtin_prefetch(words_ + next_ * kWordBytes + line, 0, /*locality=*/2);
        }
      }
      word_ = word_ + 1 == width_ ? 0 : word_ + 1;
    }
  }

 private:
  static constexpr Size kChunks = 16, kWordBytes = Format::kVectors * WIDEMARGIN_VECTOR_BYTES;

  const char* const words_;
  const Size width_;
  std::uint64_t wanted_[kChunks];
  Size next_ = 0, end_ = 0, word_ = 0, share_ = 0;
};

// A band of strips stays in the second-level cache while every tile passes over it, and meanwhile
// the next band arrives. A last strip that is at most half full is taken a vector at a time.
template <class Format, class Real>
[[gnu::flatten]] void measure_block(const Batch& batch, const Strips& any_strips,
                                    Real* const* out) {
  using Rows = Tile<Format, Real, Format::kVectors>;
  using Narrow = Tile<Format, Real, 1>;
  constexpr Size kStep = kLanes<typename Format::Word>;
  constexpr Size kBandBytes = 64 << 10;
  const Strips strips = any_strips;  // A copy, which the stores cannot alias.
  const Size strip_bytes = sizeof(typename Format::Word) * Rows::kStrip * (strips.width + 1);
  const Size band = Rows::kStrip * max<Size>(kBandBytes / strip_bytes, 1);
  const Size end = round_up(strips.size - Rows::kStrip / 2, Rows::kStrip);
  Prefetcher<Format> prefetcher(band < end ? batch : Batch{}, strips);
  for (Size left = 0; left < end; left += band) {
    const Size right = min(left + band, end);
    prefetcher.aim(right, min(right + band, end), batch.size / Rows::kRows + 1);
    for (Index top = 0; top < batch.size; top += Rows::kRows) {
      prefetcher.advance();
      const Rows tile(batch, top, out);
      for (Size first = left; first < right; first += Rows::kStrip) tile.measure(strips, first);
    }
  }
  for (Size first = end; first < strips.size; first += kStep) {
    for (Index top = 0; top < batch.size; top += Narrow::kRows) {
      Narrow(batch, top, out).measure(strips, first);
    }
  }
  const Size written = max(end, round_up(strips.size, kStep));
  for (Index r = 0; r < batch.size; ++r) clear_padding(out[r], written);
}

template <class Format>
constexpr Product product() {
  using Word = typename Format::Word;
  constexpr bool kIsInteger = Word{1} / 2 == 0;
  Product made{};
  made.features_per_word = Format::kFeatures;
  made.strip = Format::kVectors * kLanes<Word>;
  made.signed_strips = Format::kSignedStrips;
  made.cycles_per_word = Format::kCycles / kLanes<Word>;
  if constexpr (sizeof(Word) == 4) made.to_float = measure_block<Format, float>;
  if constexpr (kIsInteger || sizeof(Word) == 8) made.to_double = measure_block<Format, double>;
  return made;
}

template <class Small, class Bytes>
constexpr IntegerProducts integer_products() {
  return {product<Small>(), product<Bytes>(), product<Minima<Small>>()};
}

}  // namespace
}  // namespace widemargin::simd
