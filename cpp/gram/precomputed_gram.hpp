#pragma once

#include <cmath>
#include <vector>

#include "base/buffer.hpp"
#include "gram/gram.hpp"

namespace widemargin {

// A square float64 kernel matrix that the caller computed. A query is its row of kernel values.
class PrecomputedGram final : public Gram, private Coding {
 public:
  explicit PrecomputedGram(const Matrix& values) : values_(values), peaks_(values.height) {
    EXPECTS(std::holds_alternative<Dense<double>>(values.storage) && values.height == values.width);
    for (Index row = 0; row < values.height; ++row) peaks_[row] = peak(values, row);
  }

  const Matrix& rows() const override { return values_; }
  const Coding& fast(Quantity quantity, ThreadPool& pool) override { return exact(quantity, pool); }
  const Coding& precise(Quantity quantity, ThreadPool& pool) override {
    return exact(quantity, pool);
  }
  const Coding& exact(Quantity quantity, ThreadPool&) override {
    EXPECTS(quantity == Quantity::given);
    return *this;
  }
  std::span<const double> squared_norms(ThreadPool&) override { return {}; }

 private:
  static std::span<const double> row_of(const Matrix& matrix, Index row) {
    return {std::get<Dense<double>>(matrix.storage).values + Size{row} * matrix.width,
            static_cast<std::size_t>(matrix.width)};
  }

  static double peak(const Matrix& matrix, Index row) {
    double most = 0;
    for (const double value : row_of(matrix, row)) most = std::max(most, std::abs(value));
    return most;
  }

  // Picks columns out of the Gram's rows, or rows out of the queries' columns.
  class Picker final : public Panel {
   public:
    Picker(const Queries& picked, bool are_rows)
        : matrix_(picked.matrix),
          picked_(picked.rows.begin(), picked.rows.end()),
          are_rows_(are_rows) {
      picked_.resize(padded(length(picked_)), picked_.back());
    }

    void measure(std::span<const Index> rows, float* const* out) const override { copy(rows, out); }
    void measure(std::span<const Index> rows, double* const* out) const override {
      copy(rows, out);
    }
    Extent extent(Index j) const override { return {peak(matrix_, picked_[j])}; }

   private:
    template <class Real>
    void copy(std::span<const Index> rows, Real* const* out) const {
      const double* const values = row_of(matrix_, 0).data();
      const Size across = are_rows_ ? matrix_.width : 1, down = are_rows_ ? 1 : matrix_.width;
      for (Index r = 0; r < length(rows); ++r) {
        for (Index j = 0; j < length(picked_); ++j) {
          out[r][j] = static_cast<Real>(values[rows[r] * down + picked_[j] * across]);
        }
      }
    }

    const Matrix matrix_;
    std::vector<Index> picked_;
    const bool are_rows_;
  };

  std::unique_ptr<Panel> pack(std::span<const Index> rows) const override {
    return std::make_unique<Picker>(Queries{values_, rows}, /*are_rows=*/false);
  }
  std::unique_ptr<Panel> pack(const Queries& queries) const override {
    return std::make_unique<Picker>(queries, /*are_rows=*/true);
  }
  Quantity quantity() const override { return Quantity::given; }
  bool has_float64() const override { return true; }
  double cost() const override { return 0; }
  Extent extent(Index row) const override { return {peaks_[row]}; }
  Error error(const Extent&, double roundoff, Case) const override {
    return {.absolute = underflow(roundoff), .relative = roundoff};
  }

  const Matrix values_;
  std::vector<double> peaks_;
};

}  // namespace widemargin
