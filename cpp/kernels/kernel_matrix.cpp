#include "kernels/kernel_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

constexpr Index kBorderColumns = 64, kMirrorRows = 16;
// Picking one value out of a cached row is a cache miss. Empirical, as is the next.
constexpr double kScatteredReadCycles = 8;
// The error, as a share of the kernel's values, beyond which float32 sums would only send the
// solver back to float64. Float64 sums are then rounded to float32.
constexpr double kCoarsest = 8e-6;

// Copies rows `top` to `bottom` of columns `left` to `right` across the diagonal.
template <class Real>
void mirror(const Block<Real>& values, Index top, Index bottom, Index left, Index right) {
  if (top >= bottom) return;
  const Size stride = values.stride();
  for (Index first = top; first < bottom; first += kMirrorRows) {
    const Real* const from = values[first];
    const Index count = std::min(kMirrorRows, bottom - first);
    for (Index j = left; j < right; ++j) {
      Real* const to = values[j] + first;
      if (count == kMirrorRows) {
        for (Index i = 0; i < kMirrorRows; ++i) to[i] = from[i * stride + j];
      } else {
        for (Index i = 0; i < count; ++i) to[i] = from[i * stride + j];
      }
    }
  }
}

}  // namespace

KernelMatrix::KernelMatrix(BlockCache& cache, const GramKernel& kernel, const CodedKernel& cached,
                           std::span<const Index> classes, std::span<const double> weights,
                           ThreadPool& pool)
    : cache_(cache), kernel_(kernel), pool_(pool) {
  lay_out(classes);
  double squares = 0, count = 0;
  for_rows([&](Index row, Index) {
    if (!(weights[row] > 0)) return;
    const RowBounds bounds = kernel.fast.bounds(row);
    bounds_.cover(bounds);
    squares += bounds.extent.radius * bounds.extent.radius;
    ++count;
  });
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
  use<double>(kernel.precise);
  if (is_small() && height_ > 0 && scale_.fits_float32()) keep_whole(classes);
}

void KernelMatrix::lay_out(std::span<const Index> classes) {
  for (const Index of_class : classes) height_ += length(cache_.members(of_class));
  rows_.reserve(padded(height_));
  for (const Index of_class : classes) {
    for (BlockCache::Columns& block : cache_.blocks(of_class)) {
      if (!is_small()) parts_.push_back({&block, length(rows_), length(block.rows)});
      rows_.insert(rows_.end(), block.rows.begin(), block.rows.end());
      if (!is_small()) rows_.resize(padded(length(rows_)), -1);
    }
  }
  if (is_small()) parts_.push_back({nullptr, 0, height_});
  rows_.resize(padded(length(rows_)), -1);
}

void KernelMatrix::keep_whole(std::span<const Index> classes) {
  whole_.reshape(height_, height_);
  const auto all = std::span(rows_).first(height_);
  if (!prefers_cached())
    return source<float>().kernel->coding().pack(all)->measure(all, whole_.rows());
  const std::vector<Index> positions = numbers(0, height_);
  Index left = 0;
  for (const Index of_class : classes) {
    for (BlockCache::Columns& block : cache_.blocks(of_class)) {
      // These columns, from their diagonal block down. The rest follows by symmetry. So the first
      // class's panel, which the last pair left in the processor's cache, does most of the work.
      const Part part{&block, left, length(block.rows)};
      const auto below = std::span(positions).subspan(left);
      for_batches<float>(part, below, [&](Index first, auto batch, float* const* values) {
        for (Index r = 0; r < length(batch); ++r) {
          std::copy_n(values[r], part.width, whole_[below[first + r]] + left);
        }
      });
      mirror(whole_, left + part.width, height_, left, left + part.width);
      left += part.width;
    }
  }
  for (const Index r : positions) std::fill(whole_[r] + height_, whole_[r] + padded(height_), 0);
}

template <class Real, class Base>
double KernelMatrix::worst_error(const CodedKernel& kernel) const {
  const KernelScale scale = kernel.scale<Real, Base>(bounds_, bounds_, Case::worst);
  return scale.error() + (kernels::kGroup + 2) * kRoundoff<Real> * scale.magnitude;
}

// By Cauchy-Schwarz, the sum of |weight| sqrt(K) is at most sqrt(sizes * mass).
double KernelMatrix::weighted_error(double sizes, double mass) const {
  const KernelScale scale = source<float>().kernel->scale<float>(bounds_, bounds_, Case::worst);
  if (scale.root_error == kInfinity) return kInfinity;
  // A slope is taken between the computed value and the true one.
  mass += 2 * sizes * worst_error<float>();
  return scale.root_error * std::sqrt(sizes * mass) +
         (scale.proportional_error + (kernels::kGroup + 10) * kRoundoff<float>)*mass;
}

template <class Real>
void KernelMatrix::use(const CodedKernel& kernel) {
  std::get<Source<Real>>(sources_) = {&kernel, kernel.norms<Real>(rows_),
                                      worst_error<Real>(kernel)};
}

KernelMatrix::Check KernelMatrix::check_within(double error) const {
  const CodedKernel* const cached = source<float>().kernel;
  if ((is_small() || prefers_cached()) && cached->coding().has_float64() && scale_.fits_float32()) {
    const Check check{cached, true, worst_error<double, float>(*cached)};
    if (check.error <= error) return check;
  }
  const Check precise{&kernel_.precise, false, worst_error<double>(kernel_.precise)};
  return precise.error <= error ? precise
                                : Check{&kernel_.exact, false, worst_error<double>(kernel_.exact)};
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

// Calls visit(first, some rows, their base values) for runs of `positions`, against one part.
template <class Real, class Visit>
void KernelMatrix::for_batches(const Part& part, std::span<const Index> positions,
                               Visit visit) const {
  constexpr bool kIsFloat = std::is_same_v<Real, float>;
  const Coding& coding = source<Real>().kernel->coding();
  const Index limit = kIsFloat && BlockCache::keeps(coding) ? BlockCache::kMostRows : kBatchRows;
  const auto whole =
      kIsFloat || part.block ? nullptr : coding.pack(std::span(rows_).first(height_));
  Index rows[BlockCache::kMostRows];
  for (Index first = 0; first < length(positions); first += limit) {
    const Index count = std::min(limit, length(positions) - first);
    for (Index r = 0; r < count; ++r) rows[r] = rows_[positions[first + r]];
    pool_.check();
    const std::span<const Index> batch(rows, count);
    if (part.block) {
      cache_.read<Real>(coding, *part.block, batch,
                        [&](Real* const* values) { visit(first, batch, values); });
    } else if constexpr (kIsFloat) {
      float* values[BlockCache::kMostRows];
      for (Index r = 0; r < count; ++r) values[r] = whole_[positions[first + r]];
      visit(first, batch, values);
    } else {
      const Block<double> values(count, height_);
      whole->measure(batch, values.rows());
      visit(first, batch, values.rows());
    }
  }
}

void KernelMatrix::keep_rows(std::span<const Index> positions) {
  if (places_.empty()) kept_.reshape(height_, length(rows_)), places_.assign(rows_.size(), -1);
  std::vector<Index> missing;
  for (const Index at : positions) {
    if (places_[at] < 0) places_[at] = kept_count_++, missing.push_back(at);
  }
  pool_.for_each(length(parts_), [&](Index piece) {
    const Part& part = parts_[piece];
    for_batches<float>(part, missing, [&](Index first, auto batch, float* const* values) {
      for (Index r = 0; r < length(batch); ++r) {
        float* const row = kept_[places_[missing[first + r]]] + part.offset;
        std::copy_n(values[r], padded(part.width), row);
        source<float>().kernel->apply(batch.subspan(r, 1), &row, norms<float>(part), part.width);
      }
    });
  });
}

// The terms of each sign are summed apart, which gives the masses for nothing.
template <class Real>
void KernelMatrix::accumulate(std::span<const Index> positions, std::span<const double> weights,
                              std::span<double> sums, std::span<double> masses) {
  EXPECTS(positions.size() == weights.size() && sums.size() == rows_.size());
  const bool keeps = std::is_same_v<Real, float> && !is_small() && height_ <= kMostKept;
  if (keeps) keep_rows(positions);
  const CodedKernel& coded = *source<Real>().kernel;
  const CodedKernel kernel = keeps ? CodedKernel({"precomputed", {}}, coded.coding(), {}) : coded;
  pool_.for_each(length(parts_), [&](Index piece) {
    const Part& part = parts_[piece];
    const Index width = padded(part.width);
    const Buffer<double> sides(2 * width, 0);
    const auto add = [&](Index first, std::span<const Index> batch, Real* const* values) {
      for (const bool falls : {false, true}) {
        Index rows[kMostKept], count = 0;
        Real* some[kMostKept];
        double factors[kMostKept];
        for (Index r = 0; r < length(batch); ++r) {
          rows[count] = batch[r], some[count] = values[r], factors[count] = weights[first + r];
          count += (weights[first + r] < 0) == falls;
        }
        kernel.accumulate(std::span(rows, count), some, norms<Real>(part), part.width, factors,
                          &sides[falls * width]);
      }
    };
    if (!keeps) {
      for_batches<Real>(part, positions, add);
    } else if constexpr (std::is_same_v<Real, float>) {
      std::vector<float*> values;
      for (const Index at : positions) values.push_back(kept_[places_[at]] + part.offset);
      add(0, rows_at(positions), values.data());
    }
    for (Index j = 0; j < width; ++j) {
      sums[part.offset + j] += sides[j] + sides[width + j];
      masses[part.offset + j] += sides[j] - sides[width + j];
    }
  });
}

// Base values against a few rising positions: from the cache if it has them and that is asked for,
// and otherwise computed, to the same bits.
class KernelMatrix::Columns {
 public:
  Columns(const KernelMatrix& matrix, const CodedKernel& kernel, std::span<const Index> positions,
          bool reads_cache)
      : matrix_(matrix),
        coding_(kernel.coding()),
        positions_(positions),
        reads_cache_(reads_cache) {}

  template <class Real>
  void measure(std::span<const Index> at, Real* const* out) {
    if (reads_cache_ && matrix_.is_small()) return copy_whole(at, out);
    const std::vector<Index> rows = matrix_.rows_at(at);
    if (!reads_cache_) return panel().measure(rows, out);
    const std::vector<std::uint8_t> is_missing = copy_cached(rows, out);
    std::vector<Index> missing;
    std::vector<Real*> targets;
    for (Index r = 0; r < length(rows); ++r) {
      std::fill(out[r] + positions_.size(), out[r] + padded(length(positions_)), 0);
      if (is_missing[r]) missing.push_back(rows[r]), targets.push_back(out[r]);
    }
    if (missing.empty()) return;
    if constexpr (std::is_same_v<Real, float>) {
      panel().measure(missing, targets.data());
    } else {
      const Block<float> values(length(missing), length(positions_));
      panel().measure(missing, values.rows());
      for (Index r = 0; r < length(missing); ++r)
        std::copy_n(values[r], positions_.size(), targets[r]);
    }
  }

 private:
  const Panel& panel() {
    if (!panel_) panel_ = coding_.pack(matrix_.rows_at(positions_));
    return *panel_;
  }

  template <class Real>
  void copy_whole(std::span<const Index> at, Real* const* out) const {
    for (Index r = 0; r < length(at); ++r) {
      const float* const values = matrix_.whole_[at[r]];
      std::ranges::transform(positions_, out[r], [=](Index position) { return values[position]; });
      std::fill(out[r] + positions_.size(), out[r] + padded(length(positions_)), 0);
    }
  }

  // Returns whether each row lacks any.
  template <class Real>
  std::vector<std::uint8_t> copy_cached(std::span<const Index> rows, Real* const* out) const {
    std::vector<std::uint8_t> is_missing(rows.size());
    const Index* const positions = positions_.data();
    for (Index left = 0, right = 0; left < length(positions_); left = right) {
      const Part part =
          std::ranges::upper_bound(matrix_.parts_, positions[left], {}, &Part::offset)[-1];
      const Index end = part.offset + part.width;
      while (right < length(positions_) && positions[right] < end) ++right;
      matrix_.cache_.peek(
          coding_, *part.block, rows, [&](Index r, const float* values, const float* later) {
            is_missing[r] |= !values;
            if (is_missing[r]) return;
            Real* const row = out[r];
            for (Index j = left, offset = part.offset, last = right; j < last; ++j) {
              __builtin_prefetch(later + (positions[j] - offset));
              row[j] = values[positions[j] - offset];
            }
          });
    }
    return is_missing;
  }

  const KernelMatrix& matrix_;
  const Coding& coding_;
  const std::span<const Index> positions_;
  const bool reads_cache_;
  std::unique_ptr<Panel> panel_;
};

// Most targets have a weight themselves. Among those, each value serves its row and its column.
void KernelMatrix::evaluate(const Check& check, std::span<const Index> positions,
                            std::span<const double> weights, std::span<const Index> targets,
                            std::span<double> sums) const {
  constexpr Index kColumns = 2 * kPadding, kPiecesAtOnce = 32;
  std::vector<Index> shared, others, sources;
  std::ranges::set_intersection(targets, positions, std::back_inserter(shared));
  std::ranges::set_difference(targets, positions, std::back_inserter(others));
  std::vector<double> factors;
  for (const bool is_shared : {true, false}) {
    for (Index k = 0; k < length(positions); ++k) {
      if (std::ranges::binary_search(shared, positions[k]) != is_shared) continue;
      sources.push_back(positions[k]);
      factors.push_back(weights[k]);
    }
  }
  const std::vector<Index> rows = rows_at(sources);

  // Some columns against rows `first` to `end`. `across` takes each row's sum over these columns.
  const simd::Columns& vector = simd::routines().columns;
  const auto add = [&](Columns& columns, std::span<const Index> some, Index first, Index end,
                       double* across, const double* column_factors) {
    const std::vector<double> norms = check.kernel->norms<double>(rows_at(some));
    const Block<double> values(std::min(kBatchRows, end - first), length(some));
    double totals[kColumns] = {};
    for (Index top = first; top < end; top += kBatchRows) {
      const auto batch = std::span(rows).subspan(top, std::min(kBatchRows, end - top));
      pool_.check();
      columns.measure<double>(std::span(sources).subspan(top, batch.size()), values.rows());
      if (!across) {
        check.kernel->accumulate<double>(batch, values.rows(), norms.data(), length(some),
                                         &factors[top], totals);
        continue;
      }
      check.kernel->apply<double>(batch, values.rows(), norms.data(), length(some));
      for (Index r = 0; r < length(batch); ++r) {
        vector.axpy(factors[top + r], values[r], totals, length(some));
        across[top + r] = vector.dot(values[r], column_factors, length(some));
      }
    }
    for (Index j = 0; j < length(some); ++j) sums[some[j]] += totals[j];
  };

  for (const Index target : targets) sums[target] = 0;
  pool_.for_each(ceil_div(length(others), kColumns), [&](Index piece) {
    const auto some = piece_of<Index>(others, piece, kColumns);
    Columns columns(*this, *check.kernel, some, check.reads_cache);
    add(columns, some, 0, length(rows), nullptr, nullptr);
  });
  const Index pieces = ceil_div(length(shared), kColumns);
  for (Index done = 0; done < pieces; done += kPiecesAtOnce) {
    std::vector<std::vector<double>> across(std::min(kPiecesAtOnce, pieces - done));
    pool_.for_each(length(across), [&](Index k) {
      const auto some = piece_of<Index>(shared, done + k, kColumns);
      const Index left = (done + k) * kColumns, right = left + length(some);
      Columns columns(*this, *check.kernel, some, check.reads_cache);
      across[k].resize(left);
      if (left > 0) add(columns, some, 0, left, across[k].data(), &factors[left]);
      add(columns, some, left, right, nullptr, nullptr);
      add(columns, some, length(shared), length(rows), nullptr, nullptr);
    });
    for (const std::vector<double>& part : across) {
      for (Index r = 0; r < length(part); ++r) sums[shared[r]] += part[r];
    }
  }
}

template <class Real>
void KernelMatrix::border(std::span<const Index> positions, Index known,
                          const Block<Real>& out) const {
  const std::vector<Index> rows = rows_at(positions);
  const CodedKernel& kernel = *source<Real>().kernel;
  const Index size = length(rows);

  // Where the working set is most of the matrix, the cache will want these rows anyway.
  if (std::is_same_v<Real, float> && !is_small() && prefers_cached() && 2 * size >= height_) {
    pool_.for_each(length(parts_), [&](Index piece) {
      for_batches<float>(parts_[piece], positions.subspan(known), [](auto...) {});
    });
  }

  pool_.for_ranges(size - known, kBorderColumns, [&](Index first, Index end) {
    const Index left = known + first, width = end - first;
    // These columns, down to the foot of their diagonal block. The rest follows by symmetry.
    const auto above = std::span(rows).first(left + width);
    std::vector<Real*> targets(above.size());
    for (Index r = 0; r < length(above); ++r) targets[r] = out[r] + left;

    const bool reads_cache = std::is_same_v<Real, float> && (is_small() || prefers_cached());
    Columns(*this, kernel, positions.subspan(left, width), reads_cache)
        .measure(positions.first(above.size()), targets.data());

    const std::vector<Real> norms = kernel.norms<Real>(above.last(width));
    for (Index top = 0; top < length(above); top += kMirrorRows) {
      const Index count = std::min(kMirrorRows, length(above) - top);
      kernel.apply(above.subspan(top, count), &targets[top], norms.data(), width);
      mirror(out, top, std::min(top + count, left), left, left + width);
    }
  });
}

template void KernelMatrix::use<double>(const CodedKernel&);
template void KernelMatrix::border(std::span<const Index>, Index, const Block<float>&) const;
template void KernelMatrix::border(std::span<const Index>, Index, const Block<double>&) const;
template void KernelMatrix::accumulate<float>(std::span<const Index>, std::span<const double>,
                                              std::span<double>, std::span<double>);
template void KernelMatrix::accumulate<double>(std::span<const Index>, std::span<const double>,
                                               std::span<double>, std::span<double>);

}  // namespace widemargin
