#include "kernels/expansion.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace widemargin {

Expansion::Expansion(Gram& gram, const GramKernel& kernel, const Coefficients& coefficients)
    : kernel_(kernel), coefficients_(coefficients) {
  measure_coefficients();
  for (const Index row : coefficients.support) bounds_.cover(kernel.fast.bounds(row));
  // The precise coding serves where it is proven to be about as good as the input's own type: in
  // each kernel value, and to a thousand times that in their sum.
  const double precision = gram.rows().is_float32() ? 2e-6 : 1e-10;
  const double magnitude = kernel.exact.scale<double>(bounds_, bounds_, Case::worst).magnitude;
  tolerance_ = precision * std::min(magnitude, 1e3 / std::ranges::max(totals_));
}

Expansion::Expansion(const Expansion& whole, const Coefficients& coefficients)
    : kernel_(whole.kernel_),
      coefficients_(coefficients),
      bounds_(whole.bounds_),
      tolerance_(whole.tolerance_) {
  measure_coefficients();
}

void Expansion::measure_coefficients() {
  const auto& [support, starts, functions, values, intercepts] = coefficients_;
  EXPECTS(starts.size() == support.size() + 1 && functions.size() == values.size() && size() > 0);
  totals_.resize(size());
  norms_.resize(size());
  peaks_.resize(support.size());
  for (Index s = 0; s < length(support); ++s) {
    for (auto k = starts[s]; k < starts[s + 1]; ++k) {
      totals_[functions[k]] += std::abs(values[k]);
      norms_[functions[k]] += values[k] * values[k];
      peaks_[s] = std::max(peaks_[s], std::abs(values[k]));
    }
  }
  for (double& norm : norms_) norm = std::sqrt(norm);
}

// Calls take(row, panel, j, values) for each query that admit(panel, j) lets in. In float32, a last
// value is the sum of |coef| K, at most. Returns the rows that were not admitted, or not taken.
template <class Real, class Admit, class Take>
std::vector<Index> Expansion::sweep(const CodedKernel& kernel, const Queries& queries,
                                    ThreadPool& pool, double progress, Admit admit,
                                    Take take) const {
  const auto add_scaled = simd::arithmetic<Real>().add_scaled;
  const Coefficients& coef = coefficients_;
  constexpr bool kHasMass = std::is_same_v<Real, float>;
  const Index count = size() + kHasMass;
  std::vector<std::uint8_t> is_taken(queries.rows.size());

  // The sums of a few functions stay in the cache, and those of a great many take at most 16 MB.
  const Index at_once = size() > 64 ? std::clamp((1 << 21) / count, 1, kPadding) : 4 * kPadding;
  pool.for_ranges(length(queries.rows), at_once, [&](Index left, Index right) {
    const Index width = right - left;
    const auto rows = queries.rows.subspan(left, width);
    const KernelPanel<Real> panel(kernel, Queries{queries.matrix, rows});
    std::vector<Index> admitted;
    for (Index j = 0; j < width; ++j) {
      if (admit(panel, j)) admitted.push_back(j);
    }
    if (admitted.empty()) return;

    const Block<Real> values(kBatchRows, width);
    const Buffer<double> all_sums(Size{count} * width);
    const auto sums = [&](Index p) { return &all_sums[Size{p} * width]; };
    for (Index p = 0; p < count; ++p) {
      std::fill_n(sums(p), width, p < size() ? coef.intercepts[p] : 0);
    }
    for (Index top = 0; top < length(coef.support); top += kBatchRows) {
      const auto batch = piece_of(coef.support, top / kBatchRows, kBatchRows);
      pool.check();
      panel.values(batch, values.rows());
      for (Index r = 0; r < length(batch); ++r) {
        for (auto k = coef.starts[top + r]; k < coef.starts[top + r + 1]; ++k) {
          add_scaled(coef.values[k], values[r], sums(coef.functions[k]), width);
        }
        if (kHasMass) add_scaled(peaks_[top + r], values[r], sums(size()), width);
      }
    }

    std::vector<double> column(count);
    for (const Index j : admitted) {
      for (Index p = 0; p < count; ++p) column[p] = sums(p)[j];
      is_taken[left + j] = take(rows[j], panel, j, column);
    }
    pool.advance(progress * length(admitted));
  });

  std::vector<Index> left;
  for (Index i = 0; i < length(queries.rows); ++i) {
    if (!is_taken[i]) left.push_back(queries.rows[i]);
  }
  return left;
}

void Expansion::evaluate(const Queries& queries, ThreadPool& pool, double progress,
                         const Visit& visit) const {
  using Columns = KernelPanel<double>;
  const auto is_precise = [&](const RowBounds& query) {
    return kernel_.precise.scale<double>(query, bounds_, Case::worst).error() <= tolerance_;
  };
  const auto take = [&](Index row, const Columns&, Index, std::span<const double> values) {
    visit(row, values);
    return true;
  };
  std::vector<Index> left(queries.rows.begin(), queries.rows.end());
  if (!kernel_.is_precise_exact() && is_precise({})) {
    const auto admit = [&](const Columns& panel, Index j) { return is_precise(panel.bounds(j)); };
    left = sweep<double>(kernel_.precise, queries, pool, progress, admit, take);
  }
  const auto any = [](auto&&...) { return true; };
  sweep<double>(kernel_.exact, {queries.matrix, left}, pool, progress, any, take);
}

void Expansion::estimate(const Queries& queries, Case which, ThreadPool& pool, double progress,
                         const Accept& accept) const {
  using Columns = KernelPanel<float>;
  // Fewer queries than these would be mostly padding. Empirical.
  constexpr Index kFewQueries = 8;
  // Typical errors add like a random walk, and this is far out in its tail.
  constexpr double kDeviations = 32;
  const auto fits = [&](const RowBounds& query) {
    return kernel_.fast.scale<float>(query, bounds_, Case::typical).fits_float32();
  };
  const auto admit = [&](const Columns& panel, Index j) { return fits(panel.bounds(j)); };
  const auto take = [&](Index row, const Columns& panel, Index j, std::span<const double> values) {
    const KernelScale scale = kernel_.fast.scale<float>(panel.bounds(j), bounds_, which);
    const double proportional = scale.proportional_error * values.back();
    thread_local std::vector<double> errors;
    errors.resize(size());
    for (Index p = 0; p < size(); ++p) {
      errors[p] = which == Case::worst ? totals_[p] * scale.fixed_error + proportional
                                       : kDeviations * norms_[p] * scale.error();
    }
    return accept(row, values.first(size()), errors);
  };

  std::vector<Index> left(queries.rows.begin(), queries.rows.end());
  if (length(left) >= kFewQueries) {
    left = sweep<float>(kernel_.fast, queries, pool, progress, admit, take);
  }
  if (left.empty()) return;
  const std::vector<double> no_errors(size());
  const double share = left.size() == queries.rows.size() ? progress : 0;
  evaluate({queries.matrix, left}, pool, share,
           [&](Index row, auto values) { accept(row, values, no_errors); });
}

}  // namespace widemargin
