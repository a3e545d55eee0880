// The state of coordinate descent on one vector of problems, in one precision.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "base/buffer.hpp"
#include "linear/coordinate_descent.hpp"
#include "simd/dispatch.hpp"

namespace widemargin::linear {

template <class Real, int kLanes>
class Descent {
 public:
  using Lanes = std::array<Real, kLanes>;

  // Takes the problems from number `first`, and starts from zero. Spare lanes repeat the last.
  Descent(const Problems& problems, Index first, std::uint64_t seed, ThreadPool& pool)
      : problems_(problems),
        is_regression_(problems.positives.empty()),
        duals_(problems.rows.height(), Lanes{}),
        weights_(Size{problems.rows.width} * kLanes, 0),
        notes_(problems.rows.height()),
        random_(seed),
        pool_(pool) {
    for (int k = 0; k < kLanes && !is_regression_; ++k) {
      positives_[k] = problems.positives[std::min(first + k, problems.count() - 1)];
      factors_[k] = problems.positive_factors[std::min(first + k, problems.count() - 1)];
    }
    for (Index row = 0; row < problems.rows.height(); ++row) {
      notes_[row] = {extent_of(problems.rows, row), static_cast<Real>(problems.labels[row]),
                     static_cast<Real>(problems.weights[row])};
      if (problems.weights[row] > 0) rows_.push_back(row);
    }
    n_moving_ = length(rows_);
  }

  void set_cost(double cost) { cost_ = cost, recall_gap_ = kRecallShare; }

  // Starts from some lanes of a less precise descent, unless they have overflowed.
  template <class Rough>
  void adopt(const Rough& rough, int first_lane) {
    for (int k = 0; k < kLanes; ++k) {
      if (!std::isfinite(rough.gap(first_lane + k))) return;
    }
    for (const Index row : rows_) {
      if (row % kRowsBetweenChecks == 0) pool_.check();
      const Terms terms = terms_of(row);
      for (int k = 0; k < kLanes; ++k) {
        const Real dual = rough.dual(row, first_lane + k);
        duals_[row][k] = std::clamp(dual, terms.lower[k], terms.upper[k]);
      }
      if (duals_[row] != Lanes{}) add(entries(problems_.rows, notes_[row].extent), duals_[row]);
    }
    for (int k = 0; k < kLanes; ++k) bias_weights_[k] = rough.bias_weight(first_lane + k);
  }

  // Steps on the rows that moved last time, and now and then on the rest too. That estimates the
  // gaps. Unless they are within the tolerance, it goes on with the rows that hold most of them: at
  // a large C those are a few, nearly parallel ones.
  void epoch(double tolerance) {
    if (!has_norms_) measure_rows();
    const double curvature = mean_norm_ + 2 / cost_, bias = problems_.bias;
    const double allowed = haste_ * kBiasShare * curvature;
    damping_ = bias * bias > allowed ? allowed / (bias * bias) : 1;

    Sums sums;
    step_on(std::span(rows_).first(n_moving_), sums);
    set_gaps(sums);
    if (n_moving_ == length(rows_) || worst_gap() <= std::max(tolerance, recall_gap_) ||
        ++epochs_apart_ > kLongestRest || bias_lags(sums, tolerance)) {
      epochs_apart_ = 0;
      step_on(std::span(rows_).subspan(n_moving_), sums);
      set_objectives(sums), set_gaps(sums);
      recall_gap_ = kRecallShare * worst_gap();
    }
    const auto moves = [&](Index row) { return notes_[row].share > 0; };
    n_moving_ = std::stable_partition(rows_.begin(), rows_.end(), moves) - rows_.begin();
    if (worst_gap() <= tolerance) return;

    haste_ = n_moving_ == 0 ? 2 * haste_ : std::max(haste_ / 2, 1.0);
    for (int k = 0; k < kLanes; ++k)
      bias_weights_[k] += damping_ * (bias_targets_[k] - bias_weights_[k]);
    // From zero, the first rows hold most of the gap only because they came first.
    if (std::exchange(is_warm_, true)) revisit();
  }

  // Finds the true gaps, by a pass at a fixed w.
  void certify() {
    std::ranges::sort(rows_);
    n_moving_ = length(rows_);
    Sums sums;
    visit_each<false>(rows_, sums);
    set_objectives(sums), set_gaps(sums);
  }

  Lanes decide(const Rows& rows, Index row) {
    Lanes values = dot(entries(rows, extent_of(rows, row)));
    for (int k = 0; k < kLanes; ++k) values[k] += problems_.bias * bias_weights_[k];
    return values;
  }

  double weight(Size feature, int lane) const { return weights_[feature * kLanes + lane]; }
  double bias_weight(int lane) const { return bias_weights_[lane]; }
  double dual(Index row, int lane) const { return duals_[row][lane]; }
  // As a share of the objective.
  double gap(int lane) const { return gaps_[lane]; }
  double worst_gap() const { return std::ranges::max(gaps_); }

 private:
  static constexpr Index kRowsBetweenChecks = 4096, kMostPrefetched = 512;
  // The bias makes all rows alike, which shortens every step. So a step moves the bias's weight
  // only so far that it adds about this share to the step's curvature, and each epoch moves it the
  // same part of the remaining way: the proximal point method. Empirical, as are the next three.
  static constexpr double kBiasShare = 0.1;
  // A row is revisited until its part of the gap is this share of the mean.
  static constexpr double kSettled = 0.1;
  // Rows that did not move come back when the others have cut the gaps to this share, or after so
  // many epochs.
  static constexpr double kRecallShare = 0.01;
  static constexpr Index kLongestRest = 16;

  struct Extent {
    Size first;
    Index size;
  };

  // All else that a visit needs of a row, together so that it costs one trip to memory.
  struct Note {
    Extent extent;
    Real label, weight;
    Real norm = 0;   // squared
    Real share = 0;  // its greatest part of a relative gap at the last visit, if it moved
  };

  struct Entries {
    const Index* columns;
    const Real* values;
    Index size;
  };

  // Each of a row's variables minimises (curvature b^2) / 2 + epsilon |b| - y b + |w|^2 / 2 between
  // its bounds.
  struct Terms {
    Lanes y, cost, curvature, lower, upper;
  };

  // Sums over rows. The duals times the products sum to |w|^2.
  struct Sums {
    Lanes gaps{}, losses{}, squared_norms{};
  };

  static Lanes filled(Real value) {
    Lanes lanes;
    lanes.fill(value);
    return lanes;
  }

  static Extent extent_of(const Rows& rows, Index row) {
    return {rows.starts[row], static_cast<Index>(rows.starts[row + 1] - rows.starts[row])};
  }

  // Valid until the next call.
  Entries entries(const Rows& rows, Extent extent) {
    const auto [first, size] = extent;
    const Index* const columns = rows.columns.data() + first;
    if constexpr (std::is_same_v<Real, float>) {
      return {columns, rows.values.data() + first, size};
    } else {
      if (!rows.precise_values.empty()) return {columns, rows.precise_values.data() + first, size};
      widened_.assign(rows.values.data() + first, rows.values.data() + first + size);
      return {columns, widened_.data(), size};
    }
  }

  // Arithmetic stands in for choices, so that the loop is vectorised.
  [[gnu::always_inline]] Terms terms_of(Index row) const {
    using Limits = std::numeric_limits<Real>;
    const Real label = notes_[row].label, cost = cost_ * notes_[row].weight;
    const Real otherwise = is_regression_ ? label : -1, regression = is_regression_;
    const Real half = problems_.is_squared ? 0.5 : 0, reach = half ? Limits::max() : 1;
    Lanes positive;
#pragma GCC unroll 1  // or it is unrolled before it can be vectorised
    for (int k = 0; k < kLanes; ++k) positive[k] = label == positives_[k];
    Terms out;
#pragma GCC unroll 1
    for (int k = 0; k < kLanes; ++k) {
      const Real negative = 1 - positive[k];
      out.y[k] = positive[k] + negative * otherwise;
      out.cost[k] = cost * (positive[k] * factors_[k] + negative);
      out.curvature[k] = half / (out.cost[k] + Limits::min());
      const Real bound = std::min(out.cost[k] * reach, Limits::max());
      out.lower[k] = -negative * bound;
      out.upper[k] = (positive[k] + regression) * bound;
    }
    return out;
  }

  Lanes dot(const Entries& row) const {
    Lanes out;
    const auto routine = kLanes == 1 ? routines_.sparse_dot : routines_.sparse_dots;
    routine(row.columns, row.values, row.size, weights_.data(), out.data());
    return out;
  }

  void add(const Entries& row, const Lanes& steps) {
    if constexpr (kLanes == 1) {
      const Real step = steps[0];
      for (Index e = 0; e < row.size; ++e) weights_[row.columns[e]] += step * row.values[e];
    } else {
      routines_.sparse_axpys(row.columns, row.values, row.size, steps.data(), weights_.data());
    }
    const Real bias = problems_.bias, damped_bias = damping_ * bias;
    for (int k = 0; k < kLanes; ++k) {
      bias_targets_[k] += steps[k] * bias;
      bias_weights_[k] += steps[k] * damped_bias;
    }
  }

  // Notes a row's part of the gaps and the objectives, and perhaps takes its step.
  template <bool kSteps>
  void visit(Index number, Sums& sums) {
    Note& note = notes_[number];
    const Entries row = entries(problems_.rows, note.extent);
    const Lanes products = dot(row), duals = duals_[number];
    const Terms terms = terms_of(number);
    const Real epsilon = problems_.epsilon, bias = problems_.bias;
    const Real norm = note.norm + damping_ * bias * bias;
    const Real squared = problems_.is_squared, plain = !problems_.is_squared;
    Lanes shares, next, steps;
#pragma GCC unroll 1
    for (int k = 0; k < kLanes; ++k) {
      const Real b = duals[k], r = terms.y[k] - products[k] - bias * bias_weights_[k];
      const Real beyond = std::max(terms.upper[k] > 0 ? r : 0, terms.lower[k] < 0 ? -r : 0);
      const Real excess = std::max(beyond - epsilon, Real{0});
      const Real loss = terms.cost[k] * excess * (squared * excess + plain);
      const Real gap = loss + epsilon * std::abs(b) + b * (terms.curvature[k] * b / 2 - r);
      sums.gaps[k] += gap;
      sums.losses[k] += loss;
      sums.squared_norms[k] += b * products[k];
      shares[k] = gap * scales_[k];

      const Real pull = norm * b + r;
      const Real shrunk = pull - std::min(std::max(pull, -epsilon), epsilon);
      const Real best = shrunk / (norm + terms.curvature[k] + std::numeric_limits<Real>::min());
      next[k] = std::min(std::max(best, terms.lower[k]), terms.upper[k]);
      steps[k] = next[k] - b;
    }
    note.share = 0;
    if (!kSteps || steps == Lanes{}) return;
    note.share = std::max(std::ranges::max(shares), std::numeric_limits<Real>::min());
    duals_[number] = next;
    add(row, steps);
  }

  template <bool kSteps>
  void visit_each(std::span<const Index> rows, Sums& sums) {
    const auto ahead = [&](Index at) { return rows[std::min(at, length(rows) - 1)]; };
    for (Index at = 0; at < length(rows); ++at) {
      if (++visits_ % kRowsBetweenChecks == 0) pool_.check();
      __builtin_prefetch(&notes_[ahead(at + 4)]);
      prefetch(ahead(at + 2));
      visit<kSteps>(rows[at], sums);
    }
  }

  // In a random order. It shuffles by hand, since the library's shuffle differs between systems.
  void step_on(std::span<Index> rows, Sums& sums) {
    for (Index k = length(rows); k > 1; --k) std::swap(rows[k - 1], rows[random_() % k]);
    visit_each<true>(rows, sums);
  }

  // From sums over all the rows.
  void set_objectives(const Sums& sums) {
    for (int k = 0; k < kLanes; ++k) {
      const Real squared_norm = std::max(sums.squared_norms[k], Real{0});
      objectives_[k] = sums.losses[k] + (squared_norm + bias_weights_[k] * bias_weights_[k]) / 2;
      scales_[k] = objectives_[k] > 0 ? 1 / objectives_[k] : 1;
    }
  }

  // The part of a gap that is owed to the bias's weight.
  Real bias_gap(int lane) const {
    const Real lag = bias_targets_[lane] - bias_weights_[lane];
    return lag * lag / 2;
  }

  // A bias with far to go changes every row's residual, and overshoots unless all rows answer.
  bool bias_lags(const Sums& sums, double tolerance) const {
    for (int k = 0; k < kLanes; ++k) {
      if (gaps_[k] > tolerance && bias_gap(k) > sums.gaps[k]) return true;
    }
    return false;
  }

  void set_gaps(const Sums& sums) {
    for (int k = 0; k < kLanes; ++k) {
      const Real gap = sums.gaps[k] + bias_gap(k);
      const Real share = gap > 0 ? std::min<Real>(gap / objectives_[k], 1) : 0;
      gaps_[k] = std::isfinite(gap + objectives_[k]) ? share : kInfinity;
    }
  }

  // Steps again and again on the rows with more than the mean share, for as many steps as there
  // are rows.
  void revisit() {
    std::vector<Index> hard(rows_.begin(), rows_.begin() + n_moving_);
    double mean = 0;
    for (const Index row : hard) mean += notes_[row].share / length(rows_);
    Sums unused;
    double least = mean;
    for (Index budget = length(rows_); budget > 0 && !hard.empty(); budget -= length(hard)) {
      std::erase_if(hard, [&](Index row) { return notes_[row].share <= least; });
      step_on(hard, unused);
      least = kSettled * mean;
    }
  }

  void measure_rows() {
    for (const Index number : rows_) {
      const auto [columns, values, size] = entries(problems_.rows, notes_[number].extent);
      notes_[number].norm = std::transform_reduce(values, values + size, values, Real{});
      mean_norm_ += notes_[number].norm / length(rows_);
    }
    has_norms_ = true;
  }

  void prefetch(Index row) const {
    const Rows& rows = problems_.rows;
    const auto [first, size] = notes_[row].extent;
    const Size count = std::min(size, kMostPrefetched);
    widemargin::prefetch(rows.columns.data() + first, count);
    if (std::is_same_v<Real, float> || rows.precise_values.empty()) {
      widemargin::prefetch(rows.values.data() + first, count);
    } else {
      widemargin::prefetch(rows.precise_values.data() + first, count);
    }
    __builtin_prefetch(&duals_[row]);
  }

  const simd::Arithmetic<Real>& routines_ = simd::arithmetic<Real>();
  const Problems& problems_;
  const bool is_regression_;
  // No label of a regression is positive, since none equals NaN.
  Lanes positives_ = filled(std::numeric_limits<Real>::quiet_NaN()), factors_{};
  double cost_ = 0;

  Buffer<Lanes> duals_;
  Buffer<Real> weights_;
  Lanes bias_weights_{};
  Lanes bias_targets_{};  // what the duals make the bias's weights
  Real damping_ = 1;
  double haste_ = 1;  // the factor on `kBiasShare`, which grows while only the bias moves

  std::vector<Note> notes_;
  std::vector<Index> rows_;  // those that have a weight, with those that are moving first
  Index n_moving_ = 0;
  Index epochs_apart_ = 0;  // since the other rows were visited
  double mean_norm_ = 0;
  double recall_gap_ = 0;  // at which the other rows are visited again
  Lanes objectives_{}, scales_ = filled(1), gaps_ = filled(1);
  bool has_norms_ = false, is_warm_ = false;

  std::vector<Real> widened_;
  Size visits_ = 0;
  std::mt19937_64 random_;
  ThreadPool& pool_;
};

}  // namespace widemargin::linear
