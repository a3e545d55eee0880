#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "gram/encoding.hpp"
#include "gram/postings.hpp"
#include "gram/space.hpp"
#include "simd/routines.hpp"

namespace widemargin {

// The typical error of a float32 |x|^2 + |y|^2 - 2 x.y, as a share of |x|^2. Empirical.
inline constexpr double kFloatDotError = 0x1p-22;

const simd::Product& product_for(Encoding::Format format);

// Rows under an encoding. A squared distance is that of the cores plus that of the remainders.
class CodedSpace final : public Space {
 public:
  CodedSpace(const Rows& rows, Encoding encoding, Team& team);

  std::unique_ptr<Panel> pack(std::span<const Index> rows) const override;
  Quality quality() const override;
  double reach(Index row) const override { return 2 * (core_norms_[row] + remainder_norms_[row]); }

  // A proven bound. If the float32 squared distance from `row` to some row x is `computed`, then
  // no row that is truly as near as x has a computed squared distance above the result.
  double doubt_limit(Index row, double computed) const;

 private:
  class CodedPanel;

  struct Scratch;
  void encode(const Rows& rows, Index row, Scratch& scratch);
  void encode_levels(Index row, Scratch& scratch);
  template <class Real>
  void encode_reals(Index row, const double* values);
  template <class Word>
  void mark_nonzero(Index row, const Word* words);

  template <class Word>
  Word* words_of(Index row) const {
    return static_cast<Word*>(words_.get()) + Size{row} * width_;
  }
  double inexact_norm(Index row) const;

  const Encoding encoding_;
  const simd::Product& product_;
  const Index width_, mask_width_;  // in words

  Memory words_;
  Buffer<std::uint64_t> nonzero_;
  Memory row_terms_, strip_terms_;
  std::vector<double> core_norms_, remainder_norms_;
  std::vector<std::vector<Entry>> remainders_;
  Index longest_remainder_ = 0;
};

}  // namespace widemargin
