// AVX2 with FMA: 16 registers of 32 bytes.
#include <immintrin.h>

#define WIDEMARGIN_VECTOR_BYTES 32
#include "simd/body/table.hpp"

namespace widemargin::simd {
namespace {

using Words = Integers::Words;

__m256i raw(Words words) { return bit_cast<__m256i>(words); }

// Exact for bytes up to 127. The sum of two larger products would saturate.
Words dot_of_small_bytes(__m256i a, __m256i b) {
  return bit_cast<Words>(_mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1)));
}

struct Bits : Integers {
  static constexpr int kFeatures = 32, kRows = 2;
  static constexpr float kCycles = 3.5;
  static Words step(Words sum, Words a, Words b) {
    const __m256i nibble_counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const Words both = a & b;
    const __m256i low = _mm256_shuffle_epi8(nibble_counts, raw(both & 0x0f0f0f0f));
    const __m256i high = _mm256_shuffle_epi8(nibble_counts, raw(both >> 4 & 0x0f0f0f0f));
    return sum + dot_of_small_bytes(_mm256_add_epi8(low, high), _mm256_set1_epi8(1));
  }
};

struct Small : Integers {
  static constexpr int kFeatures = 4, kRows = 2;
  static constexpr float kCycles = 1;
  static Words step(Words sum, Words a, Words b) {
    return sum + dot_of_small_bytes(raw(a), raw(b));
  }
};

struct Bytes : Integers {
  static constexpr int kFeatures = 2, kRows = 2;
  static constexpr float kCycles = 0.7f;
  static Words step(Words sum, Words a, Words b) {
    return sum + bit_cast<Words>(_mm256_madd_epi16(raw(a), raw(b)));
  }
};

}  // namespace

constinit const Routines kAvx2 = table<Bits, Small, Bytes, Floats<6, 2>, Doubles<5, 2>>("avx2");

}  // namespace widemargin::simd
