#include "gram/kernel_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// Only the rows of a batch that are new get computed, so it is larger than usual.
constexpr Index kFetchRows = 2 * kBatchRows;
constexpr Index kBorderColumns = 64, kMirrorRows = 16;
// Picking one distance out of a stored row is a cache miss. Empirical.
constexpr double kScatteredReadCycles = 8;

}  // namespace

KernelMatrix::KernelMatrix(Store& store, const Kernel& kernel, std::span<const Index> classes,
                           std::span<const double> weights, Team& team)
    : store_(store), geometry_(store.geometry()), team_(team), kernel_(kernel) {
  for (const Index of_class : classes) {
    for (Store::Sheet& sheet : store.sheets(of_class)) {
      parts_.push_back({&sheet, length(rows_)});
      rows_.insert(rows_.end(), sheet.rows.begin(), sheet.rows.end());
      height_ += length(sheet.rows);
      rows_.resize(padded(length(rows_)), -1);
    }
  }
  Extent extent;
  for (const Index row : rows_) {
    if (row >= 0 && weights[row] > 0) extent.cover(geometry_.extent(row));
  }
  scale_ = geometry_.scale(kernel, extent, extent);
}

bool KernelMatrix::is_dear() const {
  return store_.keeps_rows() && geometry_.quality().cost > kScatteredReadCycles;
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

// Copies the distances from `rows` to the rising `positions` where the store has them, and returns
// the numbers of the rows that it lacks.
std::vector<Index> KernelMatrix::copy_stored(std::span<const Index> rows,
                                             std::span<const Index> positions,
                                             float* const* out) const {
  std::vector<const float*> stored(rows.size());
  std::vector<std::uint8_t> is_missing(rows.size());
  for (Index left = 0, right = 0; left < length(positions); left = right) {
    const Part& part = std::ranges::upper_bound(parts_, positions[left], {}, &Part::offset)[-1];
    const Index end = part.offset + length(part.sheet->rows);
    while (right < length(positions) && positions[right] < end) ++right;
    store_.find(*part.sheet, rows, stored.data());
    for (Index r = 0; r < length(rows); ++r) {
      is_missing[r] |= !stored[r];
      if (is_missing[r]) continue;
      for (Index j = left; j < right; ++j) out[r][j] = stored[r][positions[j] - part.offset];
    }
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
  const std::vector<double> row_halves = geometry_.halves<double>(rows);
  const Space& space = geometry_.space<Real>();
  const Index size = length(rows);

  // Where the working set is most of the matrix, the store will want these rows anyway.
  if (std::is_same_v<Real, float> && is_dear() && 2 * size >= height_) {
    team_.for_each(length(parts_), [&](Index piece) {
      for_batches<float>(parts_[piece], std::span(rows).subspan(known), [](auto...) {});
    });
  }

  team_.for_each(ceil_div(size - known, kBorderColumns), [&](Index piece) {
    const Index left = known + piece * kBorderColumns;
    const auto columns = piece_of(std::span(rows).subspan(known), piece, kBorderColumns);
    const Index width = length(columns);
    // These columns, down to the foot of their diagonal block. The rest follows by symmetry.
    const auto above = std::span(rows).first(left + width);
    std::vector<Real*> targets(above.size());
    for (Index r = 0; r < length(above); ++r) targets[r] = out[r] + left;

    std::vector<Index> missing(above.size());
    std::iota(missing.begin(), missing.end(), 0);
    if constexpr (std::is_same_v<Real, float>) {
      if (is_dear()) {
        missing = copy_stored(above, positions.subspan(left, width), targets.data());
      }
    }
    if (!missing.empty()) {
      std::vector<Real*> missing_targets;
      for (Index& r : missing) missing_targets.push_back(targets[r]), r = rows[r];
      space.pack(columns)->distances(missing, missing_targets.data());
    }

    const std::vector<Real> halves = geometry_.halves<Real>(columns);
    for (Index top = 0; top < length(above); top += kMirrorRows) {
      const Index count = std::min(kMirrorRows, length(above) - top);
      simd::arithmetic<Real>().apply(
          kernel_, {&targets[top], &row_halves[top], halves.data(), count, width});
      for (Index j = left; j < left + width; ++j) {
        for (Index i = top; i < std::min(top + count, left); ++i) out[j][i] = out[i][j];
      }
    }
  });
}

template void KernelMatrix::border(std::span<const Index>, Index, const Block<float>&) const;
template void KernelMatrix::border(std::span<const Index>, Index, const Block<double>&) const;
template void KernelMatrix::accumulate<float>(std::span<const Index>, std::span<const double>,
                                              std::span<double>) const;
template void KernelMatrix::accumulate<double>(std::span<const Index>, std::span<const double>,
                                               std::span<double>) const;

}  // namespace widemargin
