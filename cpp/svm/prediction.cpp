#include "svm/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// Below this, coding the support vectors costs more than it saves. Empirical.
constexpr Index kFewQueries = 8;

Verdict count_votes(std::span<const Pair> pairs, Index class_count,
                    std::span<const double> values) {
  thread_local std::vector<Index> votes;
  votes.assign(class_count, 0);
  for (Index p = 0; p < length(pairs); ++p)
    ++votes[values[p] > 0 ? pairs[p].first : pairs[p].second];
  Verdict verdict{static_cast<Index>(std::ranges::max_element(votes) - votes.begin()),
                  std::numeric_limits<double>::infinity()};
  double sum = 0;
  for (Index p = 0; p < length(pairs); ++p) {
    if (pairs[p].first == verdict.winner) verdict.margin = std::min(verdict.margin, values[p]);
    if (pairs[p].second == verdict.winner) verdict.margin = std::min(verdict.margin, -values[p]);
    sum += values[p];
  }
  if (!std::isfinite(sum)) verdict.margin = std::numeric_limits<double>::quiet_NaN();
  return verdict;
}

}  // namespace

template <class Real, class Visit>
void Predictor::by_panels(std::span<const Index> queries, double progress, Visit visit) const {
  const simd::Arithmetic<Real>& arithmetic = simd::arithmetic<Real>();
  const Space& space = geometry_.space<Real>();
  const std::vector<double> support_halves = geometry_.halves<double>(machine_.support);
  const Index pair_count = length(machine_.intercepts);
  // The sums of all pairs should stay in the cache.
  const Index width = pair_count > 64 ? kPadding : 4 * kPadding;

  team_.for_each(ceil_div(length(queries), width), [&](Index piece) {
    const auto columns = piece_of(queries, piece, width);
    const Index size = length(columns);
    const auto panel = space.pack(columns);
    const std::vector<Real> halves = geometry_.halves<Real>(columns);
    const Block<Real> values(kBatchRows, size);
    const Block<double> sums(pair_count, size);
    for (Index p = 0; p < pair_count; ++p)
      std::fill_n(sums[p], padded(size), machine_.intercepts[p]);

    for (Index top = 0; top < length(machine_.support); top += kBatchRows) {
      const auto batch = piece_of(machine_.support, top / kBatchRows, kBatchRows);
      team_.check();
      panel->distances(batch, values.rows());
      arithmetic.apply(kernel_,
                       {values.rows(), &support_halves[top], halves.data(), length(batch), size});
      for (Index r = 0; r < length(batch); ++r) {
        for (auto k = machine_.starts[top + r]; k < machine_.starts[top + r + 1]; ++k) {
          arithmetic.add_scaled(machine_.coef[k], values[r], sums[machine_.pairs[k]], padded(size));
        }
      }
    }

    std::vector<double> decisions(pair_count);
    for (Index j = 0; j < size; ++j) {
      for (Index p = 0; p < pair_count; ++p) decisions[p] = sums[p][j];
      visit(piece * width + j, decisions);
    }
    team_.advance(progress * size / length(queries));
  });
}

template <class Visit>
void Predictor::one_by_one(std::span<const Index> queries, double progress, Visit visit) const {
  const Rows& rows = geometry_.rows();
  const Index count = length(machine_.support);
  const std::vector<double> halves = geometry_.halves<double>(machine_.support);
  team_.for_each(length(queries), [&](Index i) {
    const Point query(rows[queries[i]].matrix, rows[queries[i]].row);
    std::vector<double> values(padded(count));
    for (Index s = 0; s < count; ++s) {
      const Rows::Place place = rows[machine_.support[s]];
      values[s] = query.measure(Metric::euclidean, place.matrix, place.row);
    }
    double* const row = values.data();
    const double half = geometry_.half(queries[i]);
    simd::arithmetic<double>().apply(kernel_, {&row, &half, halves.data(), 1, count});

    std::vector<double> decisions(machine_.intercepts.begin(), machine_.intercepts.end());
    for (Index s = 0; s < count; ++s) {
      for (auto k = machine_.starts[s]; k < machine_.starts[s + 1]; ++k) {
        decisions[machine_.pairs[k]] += machine_.coef[k] * values[s];
      }
    }
    visit(i, decisions);
    team_.advance(progress / length(queries));
  });
}

template <class Visit>
void Predictor::precisely(std::span<const Index> queries, double progress, Visit visit) const {
  // A precise space that is not the fast one would have to be built for these queries alone.
  const bool are_few = length(queries) < kFewQueries ||
                       (length(queries) < 8 * kFewQueries && !geometry_.quality().is_precise);
  if (are_few && kernel_.kind != KernelKind::precomputed) {
    one_by_one(queries, progress, visit);
  } else {
    by_panels<double>(queries, progress, visit);
  }
}

void Predictor::decide(std::span<const Index> queries, double* out, double progress) const {
  precisely(queries, progress, [&](Index i, std::span<const double> values) {
    std::ranges::copy(values, out + i * std::ssize(values));
  });
}

void Predictor::vote(std::span<const Index> queries, Index class_count, std::span<Verdict> out,
                     double progress) const {
  const std::vector<Pair> pairs = pairs_of(class_count);
  std::vector<std::uint8_t> is_doubtful(queries.size(), true);

  Extent support;
  if (length(queries) >= kFewQueries) {
    for (const Index row : machine_.support) support.cover(geometry_.extent(row));
  }
  if (length(queries) >= kFewQueries && geometry_.scale(kernel_, support, support).fits_float32()) {
    // Rounding adds like a random walk. This is far out in its tail.
    constexpr double kDeviations = 32;
    std::vector<double> doubts(pairs.size());
    for (Index k = 0; k < length(machine_.coef); ++k) {
      doubts[machine_.pairs[k]] += machine_.coef[k] * machine_.coef[k];
    }
    for (double& doubt : doubts) doubt = kDeviations * std::sqrt(doubt);
    const double widest = std::ranges::max(doubts);

    by_panels<float>(queries, progress, [&](Index i, std::span<const double> values) {
      const KernelScale scale = geometry_.scale(kernel_, support, geometry_.extent(queries[i]));
      out[i] = count_votes(pairs, class_count, values);
      bool is_close = std::isnan(out[i].margin) || !scale.fits_float32();
      if (!(out[i].margin > widest * scale.error)) {
        for (Index p = 0; p < length(pairs); ++p)
          is_close |= std::abs(values[p]) < doubts[p] * scale.error;
      }
      is_doubtful[i] = is_close;
    });
    progress = 0;
  }

  std::vector<Index> places, doubtful;
  for (Index i = 0; i < length(queries); ++i) {
    if (is_doubtful[i]) places.push_back(i), doubtful.push_back(queries[i]);
  }
  precisely(doubtful, progress, [&](Index i, std::span<const double> values) {
    out[places[i]] = count_votes(pairs, class_count, values);
  });
}

}  // namespace widemargin
