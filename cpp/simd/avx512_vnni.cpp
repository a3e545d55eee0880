// The integer products of AVX-512 with VNNI and a vector bit count.
#include <immintrin.h>

#include "simd/body/products.hpp"

namespace widemargin::simd {
namespace {

struct Bits : Integers {
  static constexpr int kFeatures = 32, kRows = 4;
  static constexpr float kCycles = 1.5;
  static Words step(Words sum, Words a, Words b) {
    return sum + bit_cast<Words>(_mm512_popcnt_epi32(bit_cast<__m512i>(a & b)));
  }
};

// vpdpbusd multiplies unsigned bytes by signed ones.
struct Bytes : Integers {
  static constexpr bool kSignedStrips = true;
  static constexpr int kFeatures = 4, kRows = 6;
  static constexpr float kCycles = 0.5;
  static Words step(Words sum, Words a, Words b) {
    // Given the intrinsic, GCC copies each sum to another register and back.
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
};

}  // namespace

constinit const IntegerProducts kAvx512Vnni = integer_products<Bits, Bytes, Bytes>();

}  // namespace widemargin::simd
