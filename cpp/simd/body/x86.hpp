// The integer formats of AVX2 and of AVX-512 without VNNI, which differ only in their width.
#pragma once

#include <immintrin.h>

#include "simd/body/products.hpp"

#if WIDEMARGIN_VECTOR_BYTES == 64
#define INTRINSIC(name) _mm512_##name
#else
#define INTRINSIC(name) _mm256_##name
#endif

namespace widemargin::simd {
namespace {

using Words = Integers::Words;

auto raw(Words words) { return bit_cast<decltype(INTRINSIC(set1_epi8)(0))>(words); }

Words dot_of_pairs(Words a, Words b) {
  return bit_cast<Words>(INTRINSIC(madd_epi16)(raw(a), raw(b)));
}

// Exact while b is at most 127 and two products sum to 15 bits. More would saturate.
Words dot_of_quads(Words a, Words b) {
  const auto pairs = bit_cast<Words>(INTRINSIC(maddubs_epi16)(raw(a), raw(b)));
  return dot_of_pairs(pairs, splat(0x00010001u));
}

// A tile has twice the rows where there are twice the registers.
constexpr int kTileRows = WIDEMARGIN_VECTOR_BYTES / 16;

struct Bits : Integers {
  static constexpr int kFeatures = 32, kRows = kTileRows;
  static constexpr float kCycles = 3.5;
  static Words step(Words sum, Words a, Words b) {
    const Words both = a & b;
    return sum + dot_of_quads(count_nibbles(both) + count_nibbles(both >> 4), splat(0x01010101u));
  }

  // The bits in the low half of each byte, from a table that every 16 bytes repeat.
  static Words count_nibbles(Words words) {
    constexpr std::uint32_t kCounts[] = {0x02010100, 0x03020201, 0x03020201, 0x04030302};
    Words table;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes<Word>; ++lane) table[lane] = kCounts[lane % 4];
    return bit_cast<Words>(INTRINSIC(shuffle_epi8)(raw(table), raw(words & 0x0f0f0f0f)));
  }
};

struct Small : Integers {
  static constexpr int kFeatures = 4, kRows = kTileRows;
  static constexpr float kCycles = 1;
  static Words step(Words sum, Words a, Words b) { return sum + dot_of_quads(a, b); }
};

struct Bytes : Integers {
  static constexpr int kFeatures = 2, kRows = kTileRows;
  static constexpr float kCycles = 0.7f;
  static Words step(Words sum, Words a, Words b) { return sum + dot_of_pairs(a, b); }
};

}  // namespace
}  // namespace widemargin::simd

#undef INTRINSIC
