#pragma once

#include <span>
#include <variant>
#include <vector>

#include "base/types.hpp"

namespace widemargin {

template <class T>
struct Dense {
  const T* values;
};

// Bytes that stand for (value - origin) / unit + base, with terms for each column.
struct ScaledBytes {
  const std::uint8_t* values;
  const double *origin, *unit, *base;
};

// Compressed sparse rows, with the columns of each row in rising order.
struct Sparse {
  const std::int64_t* starts;
  const Index* columns;
  const double* values;
};

// A view of the caller's rows, in the caller's type.
struct Matrix {
  std::variant<Dense<std::uint8_t>, Dense<float>, Dense<double>, ScaledBytes, Sparse> storage;
  Index height = 0;
  Index width = 0;

  const Sparse* sparse() const { return std::get_if<Sparse>(&storage); }
  bool is_like(const Matrix& other) const {
    return width > 0 && width == other.width && !sparse() == !other.sparse();
  }

  // Writes all `width` values of a row.
  void widen(Index row, double* out) const;
  double squared_norm(Index row) const;
};

enum class Metric { euclidean, manhattan };

// One row, ready to be measured against the rows of a matrix of its own kind, dense or sparse.
// These float64 differences define the distances that all faster routines stand in for.
class Point {
 public:
  Point(const Matrix& matrix, Index row);
  // The sum of the squared differences, or for Manhattan of the absolute ones.
  double measure(Metric metric, const Matrix& matrix, Index row) const;

 private:
  std::vector<double> values_;
  std::span<const Index> columns_;
};

// The rows of one matrix, followed by those of another of the same width and kind.
class Rows {
 public:
  explicit Rows(const Matrix& first, const Matrix& second = {}) : parts_{first, second} {}

  Index height() const { return parts_[0].height + parts_[1].height; }
  Index width() const { return parts_[0].width; }
  bool is_sparse() const { return parts_[0].sparse() != nullptr; }
  bool has_float32() const;

  struct Place {
    const Matrix& matrix;
    Index row;
  };
  Place operator[](Index row) const {
    const Index split = parts_[0].height;
    return row < split ? Place{parts_[0], row} : Place{parts_[1], row - split};
  }

  void widen(Index row, double* out) const { (*this)[row].matrix.widen((*this)[row].row, out); }

  struct Entries {
    std::span<const Index> columns;
    std::span<const double> values;
  };
  // The stored entries of a sparse row.
  Entries entries(Index row) const;

 private:
  Matrix parts_[2];
};

}  // namespace widemargin
