#pragma once

#include <span>
#include <vector>

#include "kernels/kernel_matrix.hpp"
#include "svm/dual.hpp"

namespace widemargin {

// The dual's gradient Kb + p, kept up to date as b moves, with the error that rounding leaves.
class Gradient {
 public:
  Gradient(KernelMatrix& matrix, double tolerance)
      : matrix_(matrix),
        tolerance_(tolerance),
        expansion_(matrix.rows().size()),
        masses_(expansion_.size()),
        in_float32_(expansion_.size()) {}

  double of(const Variable& variable) const {
    return expansion_[variable.position] + variable.linear;
  }
  // Kb, by position.
  std::span<const double> expansion() const { return expansion_; }

  // A proven bound on the error of every variable's gradient.
  double error(const Dual& dual) const;
  // An estimate of the part of it that float32 has caused.
  double drift() const;
  // The error of a gradient that `refresh` has computed. Where even the proven bound on float64's
  // own rounding is too wide to be of use, this is an estimate of that rounding.
  double refreshed_error(const Dual& dual) const;

  void recompute(const Dual& dual, bool in_float64 = true);
  // Recomputes some positions in float64.
  void refresh(const Dual& dual, std::span<const Index> positions);
  // Each change is a variable with its move as its value, in rising order of position.
  void add(std::span<const Variable> changes, bool in_float64);
  void scale(double ratio);
  // Leaves the precise coding for the exact one if it is too coarse for this dual. Returns whether
  // it did.
  bool outgrows_coding(const Dual& dual);

 private:
  double error_of(double moved, Index terms, double of_each) const;

  KernelMatrix& matrix_;
  const double tolerance_;
  std::vector<double> expansion_;
  std::vector<double> masses_;  // the same sums over the sizes of all moves
  // A float32 kernel value is always the same, so its error counts only for the net move.
  std::vector<double> in_float32_;
  double error_ = 0;          // all that is not from float32
  double moved_ = 0;          // the sum of all moves' sizes, which bounds that of b
  double float32_moves_ = 0;  // of those that were added in float32
  double squared_moves_ = 0;  // and of their squares
};

}  // namespace widemargin
