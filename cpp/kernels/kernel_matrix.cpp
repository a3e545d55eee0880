#include "kernels/kernel_matrix.hpp"

#include <algorithm>
#include <cmath>

namespace widemargin {
namespace {

constexpr Index kBorderColumns = 64, kMirrorRows = 16;
// Picking one value out of a cached row is a cache miss. Empirical, as is the next.
constexpr double kScatteredReadCycles = 8;
// The error, as a share of the kernel's values, beyond which float32 sums would only send the
// solver back to float64. Float64 sums are then rounded to float32.
constexpr double kCoarsest = 8e-6;

}  // namespace

KernelMatrix::KernelMatrix(BlockCache& cache, const GramKernel& kernel, const CodedKernel& cached,
                           std::span<const Index> classes, std::span<const double> weights,
                           ThreadPool& pool)
    : cache_(cache), kernel_(kernel), pool_(pool) {
  for (const Index of_class : classes) {
    for (BlockCache::Columns& block : cache.blocks(of_class)) {
      parts_.push_back({&block, length(rows_)});
      rows_.insert(rows_.end(), block.rows.begin(), block.rows.end());
      height_ += length(block.rows);
      rows_.resize(padded(length(rows_)), -1);
    }
  }
  double squares = 0, count = 0;
  for (const Index row : rows_) {
    if (row < 0 || !(weights[row] > 0)) continue;
    const RowBounds bounds = kernel.fast.bounds(row);
    bounds_.cover(bounds);
    squares += bounds.extent.radius * bounds.extent.radius;
    ++count;
  }
  // A typical row, but never so near that the margins of an estimate would miss the farthest.
  RowBounds typical = bounds_;
  typical.extent.radius =
      std::max(std::sqrt(squares / std::max(count, 1.0)), bounds_.extent.radius / 4);
  const auto estimate = [&](const CodedKernel& coded) {
    KernelScale scale = coded.scale<float>(typical, bounds_, Case::typical);
    const KernelScale widest = coded.scale<float>(bounds_, bounds_, Case::typical);
    scale.size = widest.size;
    scale.magnitude = widest.magnitude;
    return scale;
  };
  scale_ = estimate(cached);
  const bool is_coarse = !(scale_.error() <= kCoarsest * scale_.magnitude);
  if (is_coarse) scale_ = estimate(kernel.exact);
  use<float>(is_coarse ? kernel.exact : cached);
  use<double>(kernel.has_lattice() ? kernel.fast : kernel.exact);
}

template <class Real>
void KernelMatrix::use(const CodedKernel& kernel) {
  const KernelScale scale = kernel.scale<Real>(bounds_, bounds_, Case::worst);
  const double in_groups = (kernels::kGroup + 2) * kRoundoff<Real> * scale.magnitude;
  std::get<Source<Real>>(sources_) = {&kernel, kernel.norms<Real>(rows_),
                                      scale.error() + in_groups};
}

double KernelMatrix::float64_error(Index position) const {
  const RowBounds row = kernel_.fast.bounds(rows_[position]);
  return source<double>().kernel->scale<double>(row, bounds_, Case::typical).error();
}

// Whether a value costs more to compute than to pick out of the cache.
bool KernelMatrix::prefers_cached() const {
  return source<float>().kernel->coding().cost() > kScatteredReadCycles;
}

std::vector<Index> KernelMatrix::rows_at(std::span<const Index> positions) const {
  std::vector<Index> rows(positions.size());
  std::ranges::transform(positions, rows.begin(), [&](Index at) { return rows_[at]; });
  return rows;
}

// Calls visit(first, some rows, their base values) for runs of `rows`, against one block.
template <class Real, class Visit>
void KernelMatrix::for_batches(const Part& part, std::span<const Index> rows, Visit visit) const {
  const Coding& coding = source<Real>().kernel->coding();
  // Only the rows of a batch that are new get computed, so with a cache it is larger.
  const bool is_cached = std::is_same_v<Real, float> && BlockCache::keeps(coding);
  const Index limit = is_cached ? BlockCache::kMostRows : kBatchRows;
  for (Index first = 0, count = 0; first < length(rows); first += count) {
    const Index of_class = cache_.class_of(rows[first]);
    count = std::min(limit, length(rows) - first);
    while (cache_.class_of(rows[first + count - 1]) != of_class) --count;
    pool_.check();
    const auto batch = rows.subspan(first, count);
    cache_.read<Real>(coding, *part.block, batch,
                      [&](Real* const* values) { visit(first, batch, values); });
  }
}

template <class Real>
void KernelMatrix::accumulate(std::span<const Index> positions, std::span<const double> weights,
                              std::span<double> sums) const {
  EXPECTS(positions.size() == weights.size() && sums.size() == rows_.size());
  const std::vector<Index> rows = rows_at(positions);
  const Source<Real>& from = source<Real>();
  pool_.for_each(length(parts_), [&](Index piece) {
    const Part& part = parts_[piece];
    const Real* const norms = from.norms.empty() ? nullptr : &from.norms[part.offset];
    for_batches<Real>(part, rows,
                      [&](Index first, std::span<const Index> batch, Real* const* values) {
                        from.kernel->accumulate(batch, values, norms, length(part.block->rows),
                                                &weights[first], &sums[part.offset]);
                      });
  });
}

void KernelMatrix::evaluate(std::span<const Index> positions, std::span<const double> weights,
                            std::span<const Index> targets, std::span<double> sums) const {
  constexpr Index kColumns = 2 * kPadding;
  const std::vector<Index> rows = rows_at(positions);
  pool_.for_ranges(length(targets), kColumns, [&](Index left, Index right) {
    const auto some = targets.subspan(left, right - left);
    const KernelPanel<double> panel(*source<double>().kernel, rows_at(some));
    const Block<double> scratch(std::min(kBatchRows, length(rows)), length(some));
    double totals[kColumns] = {};
    for (Index top = 0; top < length(rows); top += kBatchRows) {
      pool_.check();
      panel.accumulate(piece_of<Index>(rows, top / kBatchRows, kBatchRows), &weights[top], scratch,
                       totals);
    }
    for (Index j = 0; j < length(some); ++j) sums[some[j]] = totals[j];
  });
}

// Copies the base values from `rows` to the rising `positions` where the cache has them, and
// returns the numbers of the rows that it lacks.
std::vector<Index> KernelMatrix::copy_cached(std::span<const Index> rows,
                                             std::span<const Index> positions,
                                             float* const* out) const {
  std::vector<std::uint8_t> is_missing(rows.size());
  for (Index left = 0, right = 0; left < length(positions); left = right) {
    const Part& part = std::ranges::upper_bound(parts_, positions[left], {}, &Part::offset)[-1];
    const Index end = part.offset + length(part.block->rows);
    while (right < length(positions) && positions[right] < end) ++right;
    cache_.peek(source<float>().kernel->coding(), *part.block, rows,
                [&](Index r, const float* values) {
                  is_missing[r] |= !values;
                  if (is_missing[r]) return;
                  for (Index j = left; j < right; ++j)
                    out[r][j] = values[positions[j] - part.offset];
                });
  }
  std::vector<Index> missing;
  for (Index r = 0; r < length(rows); ++r) {
    if (is_missing[r]) missing.push_back(r);
    std::fill(out[r] + positions.size(), out[r] + padded(length(positions)), 0.0f);
  }
  return missing;
}

template <class Real>
void KernelMatrix::border(std::span<const Index> positions, Index known,
                          const Block<Real>& out) const {
  const std::vector<Index> rows = rows_at(positions);
  const CodedKernel& kernel = *source<Real>().kernel;
  const Index size = length(rows);

  // Where the working set is most of the matrix, the cache will want these rows anyway.
  if (std::is_same_v<Real, float> && prefers_cached() && 2 * size >= height_) {
    pool_.for_each(length(parts_), [&](Index piece) {
      for_batches<float>(parts_[piece], std::span(rows).subspan(known), [](auto...) {});
    });
  }

  pool_.for_each(ceil_div(size - known, kBorderColumns), [&](Index piece) {
    const Index left = known + piece * kBorderColumns;
    const auto columns = piece_of(std::span(rows).subspan(known), piece, kBorderColumns);
    const Index width = length(columns);
    // These columns, down to the foot of their diagonal block. The rest follows by symmetry.
    const auto above = std::span(rows).first(left + width);
    std::vector<Real*> targets(above.size());
    for (Index r = 0; r < length(above); ++r) targets[r] = out[r] + left;

    std::vector<Index> missing = numbers(0, length(above));
    if constexpr (std::is_same_v<Real, float>) {
      if (prefers_cached()) {
        missing = copy_cached(above, positions.subspan(left, width), targets.data());
      }
    }
    if (!missing.empty()) {
      std::vector<Real*> missing_targets;
      for (Index& r : missing) missing_targets.push_back(targets[r]), r = rows[r];
      kernel.coding().pack(columns)->measure(missing, missing_targets.data());
    }

    const std::vector<Real> norms = kernel.norms<Real>(columns);
    for (Index top = 0; top < length(above); top += kMirrorRows) {
      const Index count = std::min(kMirrorRows, length(above) - top);
      kernel.apply(above.subspan(top, count), &targets[top], norms.data(), width);
      for (Index j = left; j < left + width; ++j) {
        for (Index i = top; i < std::min(top + count, left); ++i) out[j][i] = out[i][j];
      }
    }
  });
}

template void KernelMatrix::use<double>(const CodedKernel&);
template void KernelMatrix::border(std::span<const Index>, Index, const Block<float>&) const;
template void KernelMatrix::border(std::span<const Index>, Index, const Block<double>&) const;
template void KernelMatrix::accumulate<float>(std::span<const Index>, std::span<const double>,
                                              std::span<double>) const;
template void KernelMatrix::accumulate<double>(std::span<const Index>, std::span<const double>,
                                               std::span<double>) const;

}  // namespace widemargin
