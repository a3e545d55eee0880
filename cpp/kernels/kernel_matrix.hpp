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
// Rows have positions, block after block, with each block padded. A small matrix is one block of
// its own, and keeps all of its float32 base values. One that fits the processor's cache keeps
// the float32 kernel values of each row that it has summed.
class KernelMatrix {
 public:
  // Float32 values come from `cached` if that is good enough. Scales and errors are those among the
  // rows with a positive weight.
  KernelMatrix(BlockCache& cache, const GramKernel& kernel, const CodedKernel& cached,
               std::span<const Index> classes, std::span<const double> weights, ThreadPool& pool);

  // The row at each position, or -1 in the padding.
  std::span<const Index> rows() const { return rows_; }
  void for_rows(auto visit) const { cache_.for_rows(rows_, visit); }
  // Without the padding.
  Index height() const { return height_; }
  // With the typical error in float32.
  const KernelScale& scale() const { return scale_; }
  // A proven bound on the error of each term of a sum, as a share of its weight.
  template <class Real>
  double worst_error() const {
    return source<Real>().worst_error;
  }
  // The same for a whole float32 sum, from its weights' sizes and its mass (see `accumulate`).
  // Where most values are near zero, it is far tighter.
  double weighted_error(double sizes, double mass) const;
  // The typical error of a float64 value: anywhere, or in the row of one position.
  double typical_float64_error() const {
    return source<double>().kernel->scale<double>(bounds_, bounds_, Case::typical).error();
  }
  double typical_exact_error(Index position) const {
    const RowBounds row = kernel_.fast.bounds(rows_[position]);
    return kernel_.exact.scale<double>(row, bounds_, Case::typical).error();
  }

  // Float64 values come from the precise coding, until that proves too coarse.
  bool is_exact() const { return &source<double>().kernel->coding() == &kernel_.exact.coding(); }
  void make_exact() { use<double>(kernel_.exact); }

  // out[i][j] = K(positions[i], positions[j]), where i or j is at least `known`. The positions
  // from there on are sorted. Rows are written up to `kPadding` values past their end.
  template <class Real>
  void border(std::span<const Index> positions, Index known, const Block<Real>& out) const;

  // sums += sum over i of weights[i] K(positions[i], :), for rising positions. `masses` take the
  // same with the sizes of the weights.
  template <class Real>
  void accumulate(std::span<const Index> positions, std::span<const double> weights,
                  std::span<double> sums, std::span<double> masses);

  // A way to float64 values, with a proven bound on the error of each term of a sum.
  struct Check {
    const CodedKernel* kernel;
    bool reads_cache;  // base values that were summed exactly, and then rounded to float32
    double error;
  };
  // The cheapest within `error`, or else the exact one.
  Check check_within(double error) const;

  // The sums of `accumulate`, in place of what `sums` held, and only at the rising `targets`.
  void evaluate(const Check& check, std::span<const Index> positions,
                std::span<const double> weights, std::span<const Index> targets,
                std::span<double> sums) const;

 private:
  struct Part {
    BlockCache::Columns* block;  // null in a small matrix
    Index offset, width;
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
  const Real* norms(const Part& part) const {
    return source<Real>().norms.empty() ? nullptr : &source<Real>().norms[part.offset];
  }
  template <class Real>
  void use(const CodedKernel& kernel);
  bool is_small() const { return height_ <= kMostSmall; }
  void lay_out(std::span<const Index> classes);
  void keep_whole(std::span<const Index> classes);
  bool prefers_cached() const;
  void keep_rows(std::span<const Index> positions);
  std::vector<Index> rows_at(std::span<const Index> positions) const;
  template <class Real, class Visit>
  void for_batches(const Part& part, std::span<const Index> positions, Visit visit) const;
  template <class Real, class Base = Real>
  double worst_error(const CodedKernel& kernel) const;

  class Columns;
  static constexpr Index kMostSmall = 512, kMostKept = 2048;  // Empirical.
  static_assert(kMostKept >= BlockCache::kMostRows);

  BlockCache& cache_;
  const GramKernel& kernel_;
  ThreadPool& pool_;
  std::vector<Part> parts_;
  std::vector<Index> rows_;
  Index height_ = 0;
  Block<float> whole_;         // of a small matrix
  Block<float> kept_;          // kernel values, in the order of their first use
  std::vector<Index> places_;  // of each position among those, or -1
  Index kept_count_ = 0;
  RowBounds bounds_;
  KernelScale scale_;
  std::tuple<Source<float>, Source<double>> sources_;
};

}  // namespace widemargin
