#pragma once

#include <algorithm>

#include "base/buffer.hpp"
#include "simd/routines.hpp"

namespace widemargin {

// Writes `size` rows of `width` words in the strips of a product. The padding repeats the last
// row, so that every value computed is an ordinary one.
template <class Word, class Source, class Change>
Buffer<Word> transpose(const simd::Product& product, Index size, Index width, Source row,
                       Change change) {
  const Size strip = product.strip;
  Buffer<Word> strips(Size{padded(size)} * width);
  const Word* source = nullptr;
  for (Index j = 0; j < padded(size); ++j) {
    if (j < size) source = row(j);
    Word* const target = strips.data() + (j - j % strip) * width + j % strip;
    for (Size w = 0; w < width; ++w) target[w * strip] = change(source[w]);
  }
  return strips;
}

// `product.to_double`, which spares the padding where a few queries would be mostly that.
inline void measure_doubles(const simd::Product& product, const simd::Batch& batch,
                            const simd::Strips& strips, double* const* out) {
  if (strips.size > product.few) return product.to_double(batch, strips, out);
  for (Index r = 0; r < batch.size; ++r) std::fill_n(out[r], kPadding, 0);
  product.to_few_doubles(batch, strips, out);
}

}  // namespace widemargin
