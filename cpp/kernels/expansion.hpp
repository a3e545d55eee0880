#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/coded_kernel.hpp"

namespace widemargin {

// Functions over shared support vectors: f_p(x) = sum of coef(s, p) K(s, x) + intercept_p.
// The coefficients are compressed sparse rows, one for each support vector.
struct Coefficients {
  std::span<const Index> support;  // rows of a Gram
  std::span<const std::int64_t> starts;
  std::span<const Index> functions;
  std::span<const double> values;
  std::span<const double> intercepts;
};

// Applies such functions to queries. What a query gets depends on no other query.
class Expansion {
 public:
  Expansion(Gram& gram, const GramKernel& kernel, const Coefficients& coefficients);

  // Other functions over some of the support vectors of `whole`. One that `whole` has too gets the
  // same float64 values.
  Expansion(const Expansion& whole, const Coefficients& coefficients);

  const GramKernel& kernel() const { return kernel_; }
  const Coefficients& coefficients() const { return coefficients_; }
  Index size() const { return length(coefficients_.intercepts); }

  // Each visitor takes a query's row, and its value in every function.
  using Visit = std::function<void(Index, std::span<const double>)>;
  // In float64. Each query counts as `progress` of the pool's whole.
  void evaluate(const Queries& queries, ThreadPool& pool, double progress,
                const Visit& visit) const;

  // In float32, with a bound on each value's error. Where the visitor says that this was not good
  // enough, or float32 is of no use, it gets the float64 values with no error.
  using Accept =
      std::function<bool(Index, std::span<const double>, std::span<const double> errors)>;
  void estimate(const Queries& queries, Case which, ThreadPool& pool, double progress,
                const Accept& accept) const;

 private:
  void measure_coefficients();
  template <class Real, class Admit, class Take>
  std::vector<Index> sweep(const CodedKernel& kernel, const Queries& queries, ThreadPool& pool,
                           double progress, Admit admit, Take take) const;

  const GramKernel kernel_;
  const Coefficients coefficients_;
  RowBounds bounds_;
  // For each function: the L1 and L2 norms of its coefficients.
  std::vector<double> totals_, norms_;
  std::vector<double> peaks_;  // for each support vector: its largest coefficient
  double tolerance_;           // for the error of a float64 kernel value from the precise coding
};

}  // namespace widemargin
