#pragma once

#include <cmath>
#include <vector>

#include "base/buffer.hpp"
#include "gram/matrix.hpp"
#include "gram/space.hpp"

namespace widemargin {

// A kernel matrix that the caller computed. Its entries take the place of distances.
class TableSpace final : public Space {
 public:
  explicit TableSpace(const Matrix& table)
      : values_(std::get<Dense<double>>(table.storage).values), width_(table.width) {}

  std::unique_ptr<Panel> pack(std::span<const Index> rows) const override {
    return std::make_unique<Columns>(*this, rows);
  }

  Quality quality() const override { return {.cost = 0, .error = 0, .is_precise = true}; }
  double reach(Index row) const override { return std::abs(values_[row * width_ + row]); }

 private:
  class Columns final : public Panel {
   public:
    Columns(const TableSpace& space, std::span<const Index> columns)
        : space_(space), columns_(columns.begin(), columns.end()) {
      columns_.resize(padded(length(columns)), columns.back());
    }
    void distances(std::span<const Index> rows, float* const* out) const override {
      copy(rows, out);
    }
    void distances(std::span<const Index> rows, double* const* out) const override {
      copy(rows, out);
    }

   private:
    template <class Real>
    void copy(std::span<const Index> rows, Real* const* out) const {
      for (Index r = 0; r < length(rows); ++r) {
        const double* row = space_.values_ + rows[r] * space_.width_;
        for (Index j = 0; j < length(columns_); ++j)
          out[r][j] = static_cast<Real>(row[columns_[j]]);
      }
    }

    const TableSpace& space_;
    std::vector<Index> columns_;
  };

  const double* values_;
  Size width_;
};

}  // namespace widemargin
