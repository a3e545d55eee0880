#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

// The upper triangular R with R'R = M, for a matrix M that gains and loses one variable at a time.
class Cholesky {
 public:
  explicit Cholesky(Index capacity) : r_(capacity, capacity) {}

  // x = R'^-1 x
  void forward(std::span<double> x) const {
    for (Index i = 0; i < size_; ++i) {
      x[i] /= r_[i][i];
      vector_.axpy(-x[i], r_[i] + i + 1, x.data() + i + 1, size_ - i - 1);
    }
  }

  // x = R^-1 x
  void backward(std::span<double> x) const {
    for (Index i = size_; i-- > 0;) {
      x[i] = (x[i] - vector_.dot(r_[i] + i + 1, x.data() + i + 1, size_ - i - 1)) / r_[i][i];
    }
  }

  // Adds a variable, given its column of M after `forward`, and the new diagonal entry of R.
  void append(std::span<const double> column, double pivot) {
    for (Index i = 0; i < size_; ++i) r_[i][size_] = column[i];
    r_[size_][size_] = pivot;
    ++size_;
  }

  // Removes variable k. `carried` are results of `forward`, which stay so without their last entry.
  void remove(Index k, std::initializer_list<std::span<double>> carried) {
    for (Index i = 0; i < size_; ++i) {
      const Index from = std::max(i, k + 1);
      std::copy(r_[i] + from, r_[i] + size_, r_[i] + from - 1);
    }
    --size_;
    // Givens rotations clear the entries that the shift left under the diagonal.
    for (Index i = k; i < size_; ++i) {
      const double norm = std::sqrt(r_[i][i] * r_[i][i] + r_[i + 1][i] * r_[i + 1][i]);
      const double c = r_[i][i] / norm, s = r_[i + 1][i] / norm;
      vector_.rotate(c, s, r_[i] + i, r_[i + 1] + i, size_ - i);
      for (const std::span<double> x : carried) vector_.rotate(c, s, &x[i], &x[i + 1], 1);
    }
  }

 private:
  const simd::Columns& vector_ = simd::routines().columns;
  Block<double> r_;
  Index size_ = 0;
};

}  // namespace widemargin
