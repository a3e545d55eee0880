// The rows of one matrix as the solver, k-NN and prediction see them: a source of blocks of one
// base quantity, each with a bound on its error. A device would be another implementation.
#pragma once

#include <memory>
#include <span>

#include "base/thread_pool.hpp"
#include "gram/matrix.hpp"

namespace widemargin {

// Some rows of a matrix like a Gram's own.
struct Queries {
  const Matrix& matrix;
  std::span<const Index> rows;
};

// What the error of a row's values depends on. Both are distances: Euclidean for the dot product
// and the squared distance, and otherwise in the units of the quantity.
struct Extent {
  double radius = 0;    // from the coding's origin
  double residual = 0;  // from the lattice point that stands for the row
};

// A computed value is within absolute + relative * size of the true one. The size of a distance is
// its value, and that of a dot product is |x| |z|.
struct Error {
  double absolute = 0;
  double relative = 0;
  // Before that, the root of a squared distance may have moved by so much.
  double shift = 0;
};

// The most that a value loses by underflow: 2^31 times the least normal number of its type.
constexpr double underflow(double roundoff) {
  return roundoff == kRoundoff<float> ? 0x1p-95 : 0x1p-991;
}

// A worst case is proven. A typical one is empirical, and may steer work but never certify it.
enum class Case { worst, typical };

// Some rows, laid out to be measured against the rows of a Gram.
class Panel {
 public:
  virtual ~Panel() = default;

  // out[r][j] = the quantity between the Gram's rows[r] and the panel's row j. Each output row is
  // written to its padded width. A value has the same bits in whichever panel and batch it is.
  virtual void measure(std::span<const Index> rows, float* const* out) const = 0;
  // Only where the coding `has_float64`.
  virtual void measure(std::span<const Index> rows, double* const* out) const = 0;

  virtual Extent extent(Index j) const = 0;
};

// One quantity of a Gram's rows, in one arithmetic.
class Coding {
 public:
  virtual ~Coding() = default;

  virtual std::unique_ptr<Panel> pack(std::span<const Index> rows) const = 0;
  // How a query is coded depends on the Gram's rows and on itself, never on the other queries.
  virtual std::unique_ptr<Panel> pack(const Queries& queries) const = 0;

  virtual Quantity quantity() const = 0;
  virtual bool has_float64() const = 0;
  // The estimated cycles for one value.
  virtual double cost() const = 0;

  virtual Extent extent(Index row) const = 0;
  // Between a row of this extent and any of the Gram's, for outputs that round by `roundoff`.
  virtual Error error(const Extent& row, double roundoff, Case) const = 0;
};

// Whatever it builds lasts as long as it does. Threads may share one, but a call that takes a pool
// must not be made from inside one of that pool's loops.
class Gram {
 public:
  virtual ~Gram() = default;

  virtual const Matrix& rows() const = 0;
  // The cheapest coding, which may be the exact one.
  virtual const Coding& fast(Quantity quantity, ThreadPool& pool) = 0;
  // The cheapest coding that `has_float64`.
  virtual const Coding& precise(Quantity quantity, ThreadPool& pool) = 0;
  // Float64 arithmetic on the values as they were given.
  virtual const Coding& exact(Quantity quantity, ThreadPool& pool) = 0;
  // x.x for each row.
  virtual std::span<const double> squared_norms(ThreadPool& pool) = 0;
};

// The rows measured against a panel at a time: few enough that their output stays in the cache.
inline constexpr Index kBatchRows = 48;

}  // namespace widemargin
