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
  double heaviest_;
  const Point origin_;  // the first row
};

}  // namespace widemargin
