// Functions over a few thousand float32 vectors of a few columns, as in a cell of a table's model.
//
// `Expansion` fills its vector registers with queries. This holds its own vectors transposed and
// fills them with those, so that a single query costs no more than its share of a batch.
#pragma once

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "kernels/kernel.hpp"

namespace widemargin {

class DenseExpansion {
 public:
  // The kernel's quantity is the Manhattan or the squared distance. `coef` is [vector][function].
  DenseExpansion(const Kernel& kernel, const float* vectors, Index height, Index width,
                 const double* coef, std::span<const double> intercepts);

  Index width() const { return width_; }
  Index size() const { return length(intercepts_); }

  // In float64, as [query][function]. What a query gets depends on no other query.
  void evaluate(const double* queries, Index count, double* out, ThreadPool& pool) const;

 private:
  template <class T>
  double half_term(const T* row) const;

  const Kernel kernel_;
  const Index height_, width_;
  const std::vector<double> intercepts_;
  std::vector<float> strips_;
  std::vector<double> halves_, coef_;  // `coef_` is [function][vector]
};

}  // namespace widemargin
