#pragma once

#include <span>
#include <vector>

#include "gram/store.hpp"

namespace widemargin {

// The kernel matrix of one or two classes, as a solver uses it. `Real` is the precision of its
// values: float32 ones come through the store, and float64 ones are computed afresh.
//
// Rows have positions, sheet after sheet, with each sheet padded. Lists of positions are sorted.
class KernelMatrix {
 public:
  KernelMatrix(Store& store, const Kernel& kernel, std::span<const Index> classes, Team& team);

  // The row at each position, or -1 in the padding.
  std::span<const Index> rows() const { return rows_; }
  const KernelScale& scale() const { return scale_; }
  double offset(Index row) const { return geometry_.offset(kernel_, row); }

  // out[i][j] = K(positions[i], positions[j])
  template <class Real>
  void submatrix(std::span<const Index> positions, Block<Real>& out) const;

  // sums += sum over i of weights[i] K(positions[i], :), for distinct positions.
  template <class Real>
  void accumulate(std::span<const Index> positions, std::span<const double> weights,
                  std::span<double> sums) const;

 private:
  struct Part {
    Store::Sheet* sheet;
    Index offset;
  };

  std::vector<Index> rows_at(std::span<const Index> positions) const;
  template <class Real, class Visit>
  void for_batches(const Part& part, std::span<const Index> rows, Visit visit) const;
  void gather(std::span<const Index> positions, std::span<const Index> rows,
              Block<float>& out) const;

  Store& store_;
  Geometry& geometry_;
  Team& team_;
  const Kernel kernel_;
  const KernelScale scale_;
  std::vector<Part> parts_;
  std::vector<Index> rows_;
};

}  // namespace widemargin
