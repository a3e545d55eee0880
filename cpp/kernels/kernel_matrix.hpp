#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "gram/block_cache.hpp"
#include "kernels/coded_kernel.hpp"

namespace widemargin {

// The kernel matrix of one or two classes, as a solver uses it. `Real` is the precision of its
// values: float32 ones come through the cache, and float64 ones are computed afresh.
//
// Rows have positions, block after block, with each block padded.
class KernelMatrix {
 public:
  // Float32 values come from `cached` if that is good enough. Scales and errors are those among the
  // rows with a positive weight.
  KernelMatrix(BlockCache& cache, const GramKernel& kernel, const CodedKernel& cached,
               std::span<const Index> classes, std::span<const double> weights, ThreadPool& pool);

  // The row at each position, or -1 in the padding.
  std::span<const Index> rows() const { return rows_; }
  // With the typical error in float32.
  const KernelScale& scale() const { return scale_; }
  // A proven bound on the error of each term of a sum, as a share of its weight.
  template <class Real>
  double worst_error() const {
    return std::get<Source<Real>>(sources_).worst_error;
  }
  // The typical error of the float64 values of one position.
  double float64_error(Index position) const;

  // Float64 values come from a lattice, if there is one, until that proves too coarse.
  bool is_exact() const { return &source<double>().kernel->coding() == &kernel_.exact.coding(); }
  void make_exact() { use<double>(kernel_.exact); }

  // out[i][j] = K(positions[i], positions[j]), where i or j is at least `known`. The positions
  // from there on are sorted. Rows are written up to `kPadding` values past their end.
  template <class Real>
  void border(std::span<const Index> positions, Index known, const Block<Real>& out) const;

  // sums += sum over i of weights[i] K(positions[i], :), for rising positions.
  template <class Real>
  void accumulate(std::span<const Index> positions, std::span<const double> weights,
                  std::span<double> sums) const;

  // The same in float64, but in place of what `sums` held, and only at the `targets`.
  void evaluate(std::span<const Index> positions, std::span<const double> weights,
                std::span<const Index> targets, std::span<double> sums) const;

 private:
  struct Part {
    BlockCache::Columns* block;
    Index offset;
  };

  template <class Real>
  struct Source {
    const CodedKernel* kernel;
    std::vector<Real> norms;  // by position
    double worst_error;
  };

  template <class Real>
  const Source<Real>& source() const {
    return std::get<Source<Real>>(sources_);
  }
  template <class Real>
  void use(const CodedKernel& kernel);
  bool prefers_cached() const;
  std::vector<Index> rows_at(std::span<const Index> positions) const;
  template <class Real, class Visit>
  void for_batches(const Part& part, std::span<const Index> rows, Visit visit) const;
  std::vector<Index> copy_cached(std::span<const Index> rows, std::span<const Index> positions,
                                 float* const* out) const;

  BlockCache& cache_;
  const GramKernel& kernel_;
  ThreadPool& pool_;
  std::vector<Part> parts_;
  std::vector<Index> rows_;
  Index height_ = 0;  // without the padding
  RowBounds bounds_;
  KernelScale scale_;
  std::tuple<Source<float>, Source<double>> sources_;
};

}  // namespace widemargin
