#pragma once

#include "gram/packed_rows.hpp"

namespace widemargin {

// A quantity of packed rows: that of their cores, plus that of their remainders.
//
// A dot product is summed from the origin o, as (x - o).(z - o) + o.(x - o) + o.(z - o) + o.o. So
// it reads the words of the squared distance, and only its first term is not float64.
class PackedCoding final : public Coding {
 public:
  PackedCoding(std::shared_ptr<const PackedRows> rows, Quantity quantity);

  std::unique_ptr<Panel> pack(std::span<const Index> rows) const override;
  std::unique_ptr<Panel> pack(const Queries& queries) const override;

  Quantity quantity() const override { return quantity_; }
  bool has_float64() const override { return encoding_.is_integer(); }
  double cost() const override { return encoding_.cost; }
  Extent extent(Index row) const override { return rows_->terms(row).extent; }
  Error error(const Extent& row, double roundoff, Case) const override;

 private:
  class PackedPanel;

  Error worst_error(const Extent& row, double roundoff) const;
  Error typical_error(const Extent& row, double roundoff) const;

  const std::shared_ptr<const PackedRows> rows_;
  const Encoding& encoding_;
  const Quantity quantity_;
  std::vector<double> remainder_weights_;
  double squared_origin_ = 0;
  Extent widest_;
  Index longest_remainder_ = 0;
};

}  // namespace widemargin
