#pragma once

#include <vector>

#include "gram/gram.hpp"
#include "simd/routines.hpp"

namespace widemargin {

// A quantity by its definition, in float64. It reads the caller's rows, and keeps no copy of them.
class DirectCoding final : public Coding {
 public:
  // `weights` is empty, or has one for each column.
  DirectCoding(const Matrix& rows, Quantity quantity, std::span<const double> weights);
  // The squared distance expanded as x.x + z.z - 2 x.z, which takes half the operations. Its error
  // grows with the norms.
  DirectCoding(const Matrix& rows, std::span<const double> squared_norms);

  std::unique_ptr<Panel> pack(std::span<const Index> rows) const override {
    return pack({rows_, rows});
  }
  std::unique_ptr<Panel> pack(const Queries& queries) const override;

  Quantity quantity() const override { return quantity_; }
  bool has_float64() const override { return true; }
  double cost() const override { return rows_.width * product_.cycles_per_word; }
  Extent extent(Index row) const override { return extent_of(rows_, row); }
  Error error(const Extent& row, double roundoff, Case) const override;

 private:
  class DirectPanel;

  Extent extent_of(const Matrix& matrix, Index row) const;

  const Matrix rows_;
  const Quantity quantity_;
  const simd::Product& product_;
  std::vector<double> weights_;
  double heaviest_ = 1;
  std::span<const double> squared_norms_;  // empty unless it is expanded
  double greatest_norm_ = 0;
  const Point origin_;  // the first row
};

}  // namespace widemargin
