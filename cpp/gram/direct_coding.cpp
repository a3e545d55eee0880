#include "gram/direct_coding.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "gram/strips.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

class DirectCoding::DirectPanel final : public Panel {
 public:
  DirectPanel(const DirectCoding& coding, const Queries& queries)
      : coding_(coding), matrix_(queries.matrix), rows_(queries.rows.begin(), queries.rows.end()) {
    EXPECTS(!rows_.empty() && matrix_.is_like(coding.rows_));
    const Block<double> scratch(std::min(kLineRows<double>, length(rows_)), matrix_.width);
    const auto row = [&](Index j) {
      return read(matrix_, rows_[j], scratch[j % kLineRows<double>]);
    };
    words_ = transpose<double>(coding.product_, length(rows_), matrix_.width, row, std::identity{});
    if (coding.squared_norms_.empty()) return;
    for (const Index j : rows_) norms_.push_back(matrix_.squared_norm(j));
  }

  void measure(std::span<const Index> all, double* const* out) const override {
    const Index width = matrix_.width;
    // Widened rows should stay in the cache.
    const Index most = std::clamp(kWidenedValues / width, 6, kBatchRows);
    const bool is_wide = std::holds_alternative<Dense<double>>(coding_.rows_.storage);
    const Buffer<double> scratch(is_wide ? 0 : Size{most} * width);
    const simd::Strips strips{words_.data(), nullptr,      coding_.weights_.data(), 1,
                              width,         length(rows_)};
    for (Index top = 0; top < length(all); top += most) {
      const auto rows = piece_of(all, top / most, most);
      const void* words[kBatchRows];
      for (Index r = 0; r < length(rows); ++r) {
        words[r] = read(coding_.rows_, rows[r], is_wide ? nullptr : &scratch[Size{r} * width]);
      }
      coding_.product_.to_double({words, nullptr, nullptr, length(rows)}, strips, out + top);
      for (Index r = 0; r < length(rows) && !norms_.empty(); ++r) {
        const double own = coding_.squared_norms_[rows[r]];
        double* const values = out[top + r];
        for (Index j = 0; j < length(norms_); ++j) values[j] = (own + norms_[j]) - 2 * values[j];
        std::fill(values + norms_.size(), values + padded(length(norms_)), 0);
      }
    }
  }

  void measure(std::span<const Index> all, float* const* out) const override {
    thread_local Block<double> values;
    values.reshape(kBatchRows, length(rows_));
    for (Index top = 0; top < length(all); top += kBatchRows) {
      const auto rows = piece_of(all, top / kBatchRows, kBatchRows);
      measure(rows, values.rows());
      for (Index r = 0; r < length(rows); ++r) {
        std::copy_n(values[r], padded(length(rows_)), out[top + r]);
      }
    }
  }

  Extent extent(Index j) const override { return coding_.extent_of(matrix_, rows_[j]); }

 private:
  static constexpr Index kWidenedValues = 1 << 16;

  // A row in float64: where it is, or in `scratch`.
  static const double* read(const Matrix& matrix, Index row, double* scratch) {
    if (const auto* rows = std::get_if<Dense<double>>(&matrix.storage)) {
      return rows->values + Size{row} * matrix.width;
    }
    matrix.widen(row, scratch);
    return scratch;
  }

  const DirectCoding& coding_;
  const Matrix matrix_;
  const std::vector<Index> rows_;
  Buffer<double> words_;
  std::vector<double> norms_;
};

DirectCoding::DirectCoding(const Matrix& rows, Quantity quantity, std::span<const double> weights)
    : rows_(rows),
      quantity_(quantity),
      product_(quantity == Quantity::sqeuclidean && weights.empty()
                   ? simd::routines().unweighted_squares
                   : simd::routines().doubles[static_cast<int>(quantity)]),
      weights_(weights.begin(), weights.end()),
      origin_(rows, 0) {
  EXPECTS(quantity != Quantity::given);
  EXPECTS(weights.empty() || (quantity != Quantity::dot && quantity != Quantity::chebyshev));
  weights_.resize(rows.width, 1);
  heaviest_ = std::ranges::max(weights_);
}

DirectCoding::DirectCoding(const Matrix& rows, std::span<const double> squared_norms)
    : rows_(rows),
      quantity_(Quantity::sqeuclidean),
      product_(simd::routines().doubles[static_cast<int>(Quantity::dot)]),
      squared_norms_(squared_norms),
      greatest_norm_(std::ranges::max(squared_norms)),
      origin_(rows, 0) {}

std::unique_ptr<Panel> DirectCoding::pack(const Queries& queries) const {
  return std::make_unique<DirectPanel>(*this, queries);
}

Extent DirectCoding::extent_of(const Matrix& matrix, Index row) const {
  if (quantity_ == Quantity::dot || quantity_ == Quantity::sqeuclidean) {
    return {std::sqrt(heaviest_ * origin_.measure(Quantity::sqeuclidean, matrix, row))};
  }
  // Neither of the other two distances is ever greater.
  return {heaviest_ * origin_.measure(Quantity::manhattan, matrix, row)};
}

Error DirectCoding::error(const Extent&, double roundoff, Case which) const {
  const double sum = (which == Case::worst ? 1.01 * rows_.width + 8 : 1) * kRoundoff<double>;
  if (squared_norms_.empty()) return {.absolute = underflow(roundoff), .relative = roundoff + sum};
  // The error is within 2 (x.x + z.z) times that of a sum, and z.z is at most 2 x.x + 2 d.
  return {.absolute = underflow(roundoff) + 6 * sum * greatest_norm_,
          .relative = roundoff + 4 * sum};
}

}  // namespace widemargin
