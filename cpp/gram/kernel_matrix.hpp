#pragma once

#include <span>
#include <vector>

#include "gram/store.hpp"

namespace widemargin {

// The kernel matrix of one or two classes, as a solver uses it. `Real` is the precision of its
// values: float32 ones come through the store, and float64 ones are computed afresh.
//
// Rows have positions, sheet after sheet, with each sheet padded.
class KernelMatrix {
 public:
  // The scale is that among the rows with a positive weight.
  KernelMatrix(Store& store, const Kernel& kernel, std::span<const Index> classes,
               std::span<const double> weights, Team& team);

  // The row at each position, or -1 in the padding.
  std::span<const Index> rows() const { return rows_; }
  const KernelScale& scale() const { return scale_; }
  double offset(Index row) const { return geometry_.offset(kernel_, row); }

  // out[i][j] = K(positions[i], positions[j]), where i or j is at least `known`. The positions
  // from there on are sorted. Rows are written up to `kPadding` values past their end.
  template <class Real>
  void border(std::span<const Index> positions, Index known, const Block<Real>& out) const;

  // sums += sum over i of weights[i] K(positions[i], :), for rising positions.
  template <class Real>
  void accumulate(std::span<const Index> positions, std::span<const double> weights,
                  std::span<double> sums) const;

 private:
  struct Part {
    Store::Sheet* sheet;
    Index offset;
  };

  // Whether a distance costs more to compute than to pick out of the store.
  bool is_dear() const;
  std::vector<Index> rows_at(std::span<const Index> positions) const;
  template <class Real, class Visit>
  void for_batches(const Part& part, std::span<const Index> rows, Visit visit) const;
  std::vector<Index> copy_stored(std::span<const Index> rows, std::span<const Index> positions,
                                 float* const* out) const;

  Store& store_;
  Geometry& geometry_;
  Team& team_;
  const Kernel kernel_;
  KernelScale scale_;
  std::vector<Part> parts_;
  std::vector<Index> rows_;
  Index height_ = 0;  // without the padding
};

}  // namespace widemargin
