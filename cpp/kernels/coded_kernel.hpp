// A kernel on the rows of a Gram: its values, and bounds on their error.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "gram/gram.hpp"
#include "kernels/kernel.hpp"

namespace widemargin {

// How far out some rows lie. The norms are for kernels on the dot product.
struct RowBounds {
  Extent extent{};
  double squared_norm = 0;
  double least_squared_norm = squared_norm > 0 ? squared_norm : kInfinity;  // above zero

  void cover(const RowBounds& other);
};

// The size of a kernel's values on some rows, and of their error.
struct KernelScale {
  double size;       // of the base quantity
  double magnitude;  // of the kernel
  double fixed_error;
  double proportional_error;  // as a share of the value
  // In place of the fixed error, as a share of the value's root, and beside 8 roundings.
  double root_error = kInfinity;

  double error() const { return fixed_error + proportional_error * magnitude; }
  // For a typical error in float32.
  bool fits_float32() const {
    return size < 1e30 && magnitude < 1e15 && error() < 1e-4 * magnitude;
  }
  // The solver squares differences of sums of kernel values.
  bool overflows() const { return !(magnitude < 1e140 && size < 1e300); }
};

// A kernel over one coding. If that gives squared distances to a kernel on the dot product, the
// norms turn them into dot products. Empty norms are zeros.
class CodedKernel {
 public:
  CodedKernel(const Kernel& kernel, const Coding& coding, std::span<const double> squared_norms)
      : kernel_(kernel), coding_(&coding), norms_(squared_norms) {}

  const Coding& coding() const { return *coding_; }

  RowBounds bounds(Index row) const { return {coding_->extent(row), norm(row)}; }
  // Between the rows within `some` and those of the Gram within `others`, for a function in
  // `Real` of values in `Base`.
  template <class Real, class Base = Real>
  KernelScale scale(const RowBounds& some, const RowBounds& others, Case which) const {
    return scale(some, others, kRoundoff<Base>, kRoundoff<Real>, which);
  }

  // What `apply` and `accumulate` need to know of their columns, padded. -1 is no row.
  template <class Real>
  std::vector<Real> norms(std::span<const Index> rows) const {
    return gather<Real>(rows, [&](Index row) { return norm(row); });
  }
  template <class Real>
  std::vector<Real> norms(const Queries& queries) const {
    EXPECTS(!holds_distances());
    return gather<Real>(queries.rows, [&](Index row) { return queries.matrix.squared_norm(row); });
  }

  // Turns base values from `rows` to `width` columns into kernel values.
  template <class Real>
  void apply(std::span<const Index> rows, Real* const* values, const Real* column_norms,
             Index width) const {
    kernel_.apply<Real>(
        {values, norms<double>(rows).data(), column_norms, length(rows), width, holds_distances()});
  }

  // sums[j] += the sum over r of weights[r] K(rows[r], j)
  template <class Real>
  void accumulate(std::span<const Index> rows, Real* const* values, const Real* column_norms,
                  Index width, const double* weights, double* sums) const {
    kernel_.accumulate<Real>(
        {values, norms<double>(rows).data(), column_norms, length(rows), width, holds_distances()},
        weights, sums);
  }

 private:
  bool is_on_dot() const { return kernel_.quantity() == Quantity::dot; }
  bool holds_distances() const { return coding_->quantity() != kernel_.quantity(); }
  double norm(Index row) const { return norms_.empty() || row < 0 ? 0 : norms_[row]; }
  KernelScale scale(const RowBounds& some, const RowBounds& others, double base_roundoff,
                    double roundoff, Case) const;

  template <class Real, class Norm>
  std::vector<Real> gather(std::span<const Index> rows, Norm of_row) const {
    if (!is_on_dot()) return {};
    std::vector<Real> values(padded(length(rows)));
    for (Index j = 0; j < length(rows); ++j) values[j] = static_cast<Real>(of_row(rows[j]));
    return values;
  }

  Kernel kernel_;
  const Coding* coding_;
  std::span<const double> norms_;
};

// A kernel over each of a Gram's codings.
struct GramKernel {
  CodedKernel fast, precise, exact;

  // Centred, the linear kernel loses x.x / 2 + z.z / 2 and is -|x - z|^2 / 2 wherever the rows lie.
  static GramKernel of(Gram& gram, const Kernel& kernel, ThreadPool& pool, bool is_centred = false);

  bool is_precise_exact() const { return &precise.coding() == &exact.coding(); }
};

// Some rows as the columns of a kernel matrix.
template <class Real>
class KernelPanel {
 public:
  KernelPanel(const CodedKernel& kernel, std::span<const Index> rows)
      : kernel_(kernel),
        panel_(kernel.coding().pack(rows)),
        norms_(kernel.norms<Real>(rows)),
        width_(length(rows)) {}
  KernelPanel(const CodedKernel& kernel, const Queries& queries)
      : kernel_(kernel),
        panel_(kernel.coding().pack(queries)),
        norms_(kernel.norms<Real>(queries)),
        width_(length(queries.rows)) {}

  RowBounds bounds(Index j) const { return {panel_->extent(j), norms_.empty() ? 0.0 : norms_[j]}; }

  // out[r][j] = K(rows[r], j). Each row needs room for its padded width.
  void values(std::span<const Index> rows, Real* const* out) const {
    panel_->measure(rows, out);
    kernel_.apply(rows, out, norms_.data(), width_);
  }

 private:
  const CodedKernel& kernel_;
  const std::unique_ptr<Panel> panel_;
  const std::vector<Real> norms_;
  const Index width_;
};

}  // namespace widemargin
