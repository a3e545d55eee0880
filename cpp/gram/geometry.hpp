#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "gram/matrix.hpp"
#include "gram/space.hpp"
#include "simd/routines.hpp"

namespace widemargin {

using simd::Kernel;
using simd::KernelKind;

// The size of a kernel's values on some rows.
struct KernelScale {
  double magnitude;  // about the largest value
  double error;      // the typical error of a value computed in float32

  bool fits_float32() const { return magnitude < 1e15 && error < 1e-4 * magnitude; }
  // The solver squares differences of sums of kernel values.
  bool overflows() const { return !(magnitude < 1e140); }
};

// How far out some rows lie, at most.
struct Extent {
  double half = 0;  // |x|^2 / 2
  double reach = 0;

  void cover(const Extent& other) {
    half = std::max(half, other.half);
    reach = std::max(reach, other.reach);
  }
};

// Some rows as kernels see them: a fast space for float32 distances, a precise one for float64
// distances, and the norms that turn a distance into a dot product.
class Geometry {
 public:
  Geometry(const Rows& rows, std::span<const Kernel> kernels, Team& team);

  // For work that is all in float64. It spares the coding of the rows for float32.
  void forgo_float32() { tolerance_ = 0; }

  // Each space is built when it is first needed. Often one serves as both.
  template <class Real>
  const Space& space();

  const Rows& rows() const { return rows_; }
  const Quality& quality();
  Extent extent(Index row);
  // Of the kernel's values between two sets of rows.
  KernelScale scale(const Kernel& kernel, const Extent& a, const Extent& b);

  // |x|^2 / 2 for each of `rows`, padded. Zeros if no kernel needs them.
  template <class Real>
  std::vector<Real> halves(std::span<const Index> rows) const {
    std::vector<Real> result(padded(length(rows)));
    for (Index j = 0; j < length(rows); ++j) result[j] = static_cast<Real>(halves_[rows[j]]);
    return result;
  }
  double half(Index row) const { return halves_[row]; }
  // The true kernel exceeds the solver's by offset(i) + offset(j).
  double offset(const Kernel& kernel, Index row) const {
    return kernel.kind == KernelKind::linear ? halves_[row] : 0;
  }

 private:
  std::shared_ptr<const Space> build(double tolerance) const;

  const Rows rows_;
  Team& team_;
  bool is_table_ = false;
  double tolerance_ = 0;
  std::vector<double> halves_;

  std::once_flag fast_built_, precise_built_;
  std::shared_ptr<const Space> fast_, precise_;
  Quality quality_{};
};

template <>
const Space& Geometry::space<float>();
template <>
const Space& Geometry::space<double>();

}  // namespace widemargin
