// NEON with the dot-product extension: 32 registers of 16 bytes.
#include <arm_neon.h>

#include "simd/body/table.hpp"

namespace widemargin::simd {
namespace {

using Words = Integers::Words;

Words add_dot(Words sum, uint8x16_t a, uint8x16_t b) {
  return bit_cast<Words>(vdotq_u32(bit_cast<uint32x4_t>(sum), a, b));
}

struct Bits : Integers {
  static constexpr int kFeatures = 32, kRows = 4;
  static constexpr float kCycles = 1.5;
  static Words step(Words sum, Words a, Words b) {
    return add_dot(sum, vcntq_u8(bit_cast<uint8x16_t>(a & b)), vdupq_n_u8(1));
  }
};

struct Bytes : Integers {
  static constexpr int kFeatures = 4, kRows = 4;
  static constexpr float kCycles = 0.5;
  static Words step(Words sum, Words a, Words b) {
    return add_dot(sum, bit_cast<uint8x16_t>(a), bit_cast<uint8x16_t>(b));
  }
};

}  // namespace

constinit const Routines kNeon = table<Shape{5, 4}>("neon", integer_products<Bits, Bytes, Bytes>());

}  // namespace widemargin::simd
