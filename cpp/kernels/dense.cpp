#include "kernels/dense.hpp"

#include <algorithm>

namespace widemargin {
namespace {

constexpr Index kColumns = 2 * kPadding;

// Whether a coding serves between these rows and those of the Gram.
template <class Real>
bool is_good(const CodedKernel& kernel, const RowBounds& some, const RowBounds& all) {
  const KernelScale scale = kernel.scale<Real>(some, all, Case::typical);
  if (std::is_same_v<Real, double>) return scale.error() < 1e-14 * scale.magnitude;
  return scale.fits_float32() && scale.error() < 1e-5 * scale.magnitude;
}

}  // namespace

template <class Real>
void write_kernel_matrix(Gram& gram, const Kernel& kernel, const Matrix* columns, Real* out,
                         ThreadPool& pool) {
  const GramKernel coded = GramKernel::of(gram, kernel, pool);
  const Matrix& others = columns ? *columns : gram.rows();
  const std::vector<Index> rows = numbers(0, gram.rows().height);
  const Size stride = others.height;
  RowBounds bounds;
  for (const Index row : rows) bounds.cover(coded.fast.bounds(row));
  const CodedKernel& cheap = std::is_same_v<Real, float> ? coded.fast : coded.precise;

  pool.for_ranges(others.height, kColumns, [&](Index left, Index right) {
    // In a symmetric matrix, these columns are computed down to the diagonal and mirrored.
    const auto write = [&]<class Work>(const KernelPanel<Work>& panel) {
      const Index width = right - left;
      const Block<Work> values(kBatchRows, width);
      const auto above = std::span(rows).first(columns ? length(rows) : right);
      for (Index top = 0; top < length(above); top += kBatchRows) {
        const auto batch = piece_of(above, top / kBatchRows, kBatchRows);
        pool.check();
        panel.values(batch, values.rows());
        for (Index r = 0; r < length(batch); ++r) {
          std::copy_n(values[r], width, out + (top + r) * stride + left);
        }
        const Index mirrored = columns ? 0 : std::min(length(batch), left - top);
        for (Index j = 0; j < width; ++j) {
          for (Index r = 0; r < mirrored; ++r) {
            out[(left + j) * stride + top + r] = static_cast<Real>(values[r][j]);
          }
        }
      }
    };
    const std::vector<Index> some = numbers(left, right);
    if (std::is_same_v<Real, float> || !coded.is_precise_exact()) {
      const KernelPanel<Real> panel(cheap, Queries{others, some});
      RowBounds own;
      for (Index j = 0; j < length(some); ++j) own.cover(panel.bounds(j));
      if (is_good<Real>(cheap, own, bounds)) return write(panel);
    }
    write(KernelPanel<double>(coded.exact, Queries{others, some}));
  });
}

template void write_kernel_matrix(Gram&, const Kernel&, const Matrix*, float*, ThreadPool&);
template void write_kernel_matrix(Gram&, const Kernel&, const Matrix*, double*, ThreadPool&);

}  // namespace widemargin
