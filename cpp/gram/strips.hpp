#pragma once

#include <algorithm>
#include <bit>

#include "base/buffer.hpp"
#include "simd/routines.hpp"

namespace widemargin {

// So many rows are transposed together, to fill a cache line at a time.
template <class Word>
inline constexpr Index kLineRows = 64 / sizeof(Word);

// Writes `size` rows of `width` words in the strips of a product. The padding repeats the last
// row, so that every value computed is an ordinary one. What row(j) gives must last while the
// other rows of its line are read.
template <class Word, class Source, class Change>
Buffer<Word> transpose(const simd::Product& product, Index size, Index width, Source row,
                       Change change) {
  constexpr Index kLine = kLineRows<Word>;
  const Size strip = product.strip;
  const Size end = ceil_div(size, product.strip) * strip;
  Buffer<Word> strips(end * width);
  const Word* sources[kLine] = {};
  for (Index first = 0; first < end; first += kLine) {
    Word* const target = strips.data() + (first - first % strip) * width + first % strip;
    if (first >= size) {
      const Word* const last = sources[kLine - 1];
      for (Size w = 0; w < width; ++w) std::fill_n(target + w * strip, kLine, change(last[w]));
      continue;
    }
    for (Index j = 0; j < kLine; ++j)
      sources[j] = first + j < size ? row(first + j) : sources[j - 1];
    for (Size w = 0; w < width; ++w) {
      for (Index j = 0; j < kLine; ++j) target[w * strip + j] = change(sources[j][w]);
    }
  }
  return strips;
}

// The same for rows of bits, in the order of simd/body/bits.hpp.
template <class Source>
Buffer<std::uint32_t> transpose_bits(const simd::Product& product, Index size, Index width,
                                     Source row) {
  const Index strip = product.strip, lanes = strip / 32;
  Buffer<std::uint32_t> strips(Size{ceil_div(size, strip)} * strip * width, 0);
  for (Index j = 0; j < size; ++j) {
    const std::uint32_t* const source = row(j);
    std::uint32_t* const lane = &strips[Size{j - j % strip} * width + j % lanes];
    const Index vector = j % strip / lanes;
    const std::uint32_t one = 1u << (vector % 4 * 8 + vector / 4 % 2 * 4 + vector / 8);
    for (Size w = 0; w < width; ++w) {
      for (std::uint32_t bits = source[w]; bits != 0; bits &= bits - 1) {
        lane[(32 * w + std::countr_zero(bits)) * lanes] |= one;
      }
    }
  }
  return strips;
}

}  // namespace widemargin
