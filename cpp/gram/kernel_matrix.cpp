#include "gram/kernel_matrix.hpp"

#include <algorithm>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// Only the rows of a batch that are new get computed, so it is larger than usual.
constexpr Index kFetchRows = 2 * kBatchRows;
constexpr Index kSubmatrixColumns = 128;

}  // namespace

KernelMatrix::KernelMatrix(Store& store, const Kernel& kernel, std::span<const Index> classes,
                           Team& team)
    : store_(store),
      geometry_(store.geometry()),
      team_(team),
      kernel_(kernel),
      scale_(geometry_.scale(kernel)) {
  for (const Index of_class : classes) {
    for (Store::Sheet& sheet : store.sheets(of_class)) {
      parts_.push_back({&sheet, length(rows_)});
      rows_.insert(rows_.end(), sheet.rows.begin(), sheet.rows.end());
      rows_.resize(padded(length(rows_)), -1);
    }
  }
}

std::vector<Index> KernelMatrix::rows_at(std::span<const Index> positions) const {
  std::vector<Index> rows(positions.size());
  std::ranges::transform(positions, rows.begin(), [&](Index at) { return rows_[at]; });
  return rows;
}

// Calls visit(first, count, distances) for runs of `rows`, against one sheet.
template <class Real, class Visit>
void KernelMatrix::for_batches(const Part& part, std::span<const Index> rows, Visit visit) const {
  thread_local Block<Real> scratch;
  Real* distances[kFetchRows];
  const Index limit = store_.keeps_rows() ? kFetchRows : kBatchRows;
  for (Index first = 0, count = 0; first < length(rows); first += count) {
    const Index of_class = store_.class_of(rows[first]);
    count = std::min(limit, length(rows) - first);
    while (store_.class_of(rows[first + count - 1]) != of_class) --count;
    team_.check();
    store_.fetch(*part.sheet, rows.subspan(first, count), scratch, distances);
    visit(first, count, distances);
  }
}

template <class Real>
void KernelMatrix::accumulate(std::span<const Index> positions, std::span<const double> weights,
                              std::span<double> sums) const {
  const std::vector<Index> rows = rows_at(positions);
  const std::vector<double> halves = geometry_.halves<double>(rows);
  geometry_.space<Real>();  // Building it takes the whole team, so it cannot wait for the loop.
  team_.for_each(length(parts_), [&](Index piece) {
    const Part& part = parts_[piece];
    for_batches<Real>(part, rows, [&](Index first, Index count, Real* const* distances) {
      const simd::DistanceBlock<Real> block{distances, &halves[first], part.sheet->halves<Real>(),
                                            count, length(part.sheet->rows)};
      simd::arithmetic<Real>().accumulate(kernel_, block, &weights[first], &sums[part.offset]);
    });
  });
}

void KernelMatrix::gather(std::span<const Index> positions, std::span<const Index> rows,
                          Block<float>& out) const {
  team_.for_each(length(parts_), [&](Index piece) {
    const Part& part = parts_[piece];
    const auto column_at = [&](Index position) {
      return std::ranges::lower_bound(positions, position) - positions.begin();
    };
    const Size left = column_at(part.offset);
    const Size right = column_at(part.offset + length(part.sheet->rows));
    if (left == right) return;
    for_batches<float>(part, rows, [&](Index first, Index count, float* const* distances) {
      for (Index r = 0; r < count; ++r) {
        float* const target = out[first + r];
        for (Size j = left; j < right; ++j) target[j] = distances[r][positions[j] - part.offset];
      }
    });
  });
  const Index size = length(rows);
  for (Index i = 0; i < size; ++i) std::fill(out[i] + size, out[i] + padded(size), 0.0f);
}

template <class Real>
void KernelMatrix::submatrix(std::span<const Index> positions, Block<Real>& out) const {
  const std::vector<Index> rows = rows_at(positions);
  const Index size = length(rows);
  out.reshape(size, size);

  // Reading the store costs whole rows, some of which may never be needed again. That pays when
  // distances are dear, or when the submatrix is much of the whole.
  bool gathered = false;
  if constexpr (std::is_same_v<Real, float>) {
    constexpr double kDearCycles = 12;  // Empirical.
    gathered =
        store_.keeps_rows() && geometry_.quality().cost * size > kDearCycles / 8 * length(rows_);
    if (gathered) gather(positions, rows, out);
  }

  const Space& space = geometry_.space<Real>();
  const std::vector<double> row_halves = geometry_.halves<double>(rows);
  const std::vector<Real> column_halves = geometry_.halves<Real>(rows);
  team_.for_each(ceil_div(size, kSubmatrixColumns), [&](Index piece) {
    const Index left = piece * kSubmatrixColumns;
    const auto columns = piece_of<Index>(rows, piece, kSubmatrixColumns);
    const auto panel = gathered ? nullptr : space.pack(columns);
    for (Index top = 0; top < size; top += kBatchRows) {
      const auto batch = piece_of<Index>(rows, top / kBatchRows, kBatchRows);
      Real* targets[kBatchRows];
      for (Index r = 0; r < length(batch); ++r) targets[r] = out[top + r] + left;
      if (panel) panel->distances(batch, targets);
      simd::arithmetic<Real>().apply(kernel_, {targets, &row_halves[top], &column_halves[left],
                                               length(batch), length(columns)});
    }
  });
}

template void KernelMatrix::submatrix(std::span<const Index>, Block<float>&) const;
template void KernelMatrix::submatrix(std::span<const Index>, Block<double>&) const;
template void KernelMatrix::accumulate<float>(std::span<const Index>, std::span<const double>,
                                              std::span<double>) const;
template void KernelMatrix::accumulate<double>(std::span<const Index>, std::span<const double>,
                                               std::span<double>) const;

}  // namespace widemargin
