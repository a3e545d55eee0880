#include "linear/coordinate_descent.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"

namespace widemargin::linear {
namespace {

// A row leaves the active set when every variable of it is this far from wanting to move, as a
// share of the labels' size. Empirical, as are the next two.
constexpr double kSlack = 0.02;
// All rows are checked again when the active ones have cut the gap to this share.
constexpr double kRoundShare = 0.05;
// A step goes this far times the way to its optimum, which saves a fifth of the epochs.
constexpr double kOverRelaxation = 1.3;

template <int kLanes>
class Descent {
 public:
  using Lanes = std::array<double, kLanes>;

  Descent(const Problems& problems, Index first, double* duals, ThreadPool& pool)
      : problems_(problems),
        rows_(problems.rows),
        is_regression_(problems.positives.empty()),
        duals_(duals),
        weights_((rows_.width + Size{1}) * kLanes, 0),
        bias_weights_(&weights_[Size{rows_.width} * kLanes]),
        norms_(rows_.height),
        pool_(pool) {
    // Spare lanes repeat the last problem.
    for (int k = 0; k < kLanes && !is_regression_; ++k) {
      positives_[k] = problems.positives[std::min(first + k, problems.count() - 1)];
      factors_[k] = problems.positive_factors[std::min(first + k, problems.count() - 1)];
    }
    double squares = 0;
    for (Index row = 0; row < rows_.height; ++row) {
      if (!(problems.costs[row] > 0)) continue;
      all_.push_back(row);
      const std::span<const double> values = rows_.entries(row).values;
      norms_[row] = columns_.dot(values.data(), values.data(), length(values)) +
                    problems.bias * problems.bias;
      squares += problems.labels[row] * problems.labels[row];
      Lanes start;
      std::copy_n(duals_ + Size{row} * kLanes, kLanes, start.begin());
      if (start != Lanes{}) add(row, start), is_warm_ = true;
    }
    if (is_regression_) label_size_ = std::sqrt(squares / std::max(length(all_), 1));
  }

  // Returns the epochs that it took.
  Index run(const Stopping& stopping) {
    std::mt19937_64 random(stopping.seed);
    Index epochs = 0;
    active_ = all_;
    if (is_warm_ || stopping.most_epochs == 0) {
      check();
    } else {
      gaps_.fill(1);
    }
    while (epochs < stopping.most_epochs && std::ranges::max(gaps_) > stopping.tolerance) {
      const double goal = std::max(kRoundShare * std::ranges::max(gaps_), stopping.tolerance);
      do {
        // By hand, since the library's shuffle differs between systems.
        for (Index k = length(active_); k > 1; --k)
          std::swap(active_[k - 1], active_[random() % k]);
      } while (epoch() > goal && ++epochs < stopping.most_epochs);
      epochs = std::min(epochs + 1, stopping.most_epochs);
      check();
    }
    return epochs;
  }

  double weight(Size feature, int lane) const { return weights_[feature * kLanes + lane]; }
  double gap(int lane) const { return gaps_[lane]; }

 private:
  // One row's variables, each of which minimises
  // (curvature b^2) / 2 + epsilon |b| - y b + |w|^2 / 2 between its bounds.
  struct Row {
    Lanes residual, cost, curvature, lower, upper;
  };

  [[gnu::always_inline]] Row read(Index row) const {
    Row out;
    const auto [columns, values] = rows_.entries(row);
    if constexpr (kLanes == 1) {
      out.residual[0] =
          columns_.sparse_dot(columns.data(), values.data(), length(values), weights_.data());
    } else {
      columns_.sparse_dots(columns.data(), values.data(), length(values), weights_.data(),
                           out.residual.data());
    }
    const double label = problems_.labels[row], cost = problems_.costs[row];
    for (int k = 0; k < kLanes; ++k) {
      const bool is_positive = !is_regression_ && label == positives_[k];
      const double y = is_regression_ ? label : is_positive ? 1 : -1;
      out.residual[k] = y - out.residual[k] - problems_.bias * bias_weights_[k];
      out.cost[k] = is_positive ? cost * factors_[k] : cost;
      out.curvature[k] = problems_.is_squared && out.cost[k] > 0 ? 0.5 / out.cost[k] : 0;
      const double bound = out.curvature[k] > 0 ? kInfinity : out.cost[k];
      out.lower[k] = is_positive ? 0 : -bound;
      out.upper[k] = is_positive || is_regression_ ? bound : 0;
    }
    return out;
  }

  void add(Index row, const Lanes& steps) {
    const auto [columns, values] = rows_.entries(row);
    if constexpr (kLanes == 1) {
      for (Index e = 0; e < length(values); ++e) weights_[columns[e]] += steps[0] * values[e];
    } else {
      columns_.sparse_axpys(columns.data(), values.data(), length(values), steps.data(),
                            weights_.data());
    }
    for (int k = 0; k < kLanes; ++k) bias_weights_[k] += steps[k] * problems_.bias;
  }

  // Adds a row's part of the duality gap and of the loss. Returns whether it should be active.
  [[gnu::always_inline]] bool assess(const Row& row, const double* duals, Lanes& gaps,
                                     Lanes& losses) const {
    const double epsilon = problems_.epsilon, slack = kSlack * label_size_;
    bool is_active = false;
    for (int k = 0; k < kLanes; ++k) {
      const double r = row.residual[k], b = duals[k];
      const double beyond =
          std::max(row.upper[k] > 0 ? r : -kInfinity, row.lower[k] < 0 ? -r : -kInfinity) - epsilon;
      const double excess = std::max(beyond, 0.0);
      const double loss = row.cost[k] * excess * (problems_.is_squared ? excess : 1);
      losses[k] += loss;
      gaps[k] += loss + epsilon * std::abs(b) + b * (row.curvature[k] * b / 2 - r);
      const bool stays_at_zero = (b == 0) & (beyond < -slack);
      const bool stays_at_bound =
          (std::abs(b) == row.cost[k]) & !problems_.is_squared & (beyond > slack) & (b * r > 0);
      is_active |= !(stays_at_zero | stays_at_bound);
    }
    return is_active;
  }

  // One step on each active row. Returns an estimate of the worst gap, as a share of the objective.
  double epoch() {
    Lanes gaps{}, losses{}, sizes{};
    // A step must not pass the kink that epsilon makes at zero.
    const double relaxation = problems_.epsilon > 0 ? 1 : kOverRelaxation;
    Index kept = 0;
    for (Index at = 0; at < length(active_); ++at) {
      if (at % 4096 == 0) pool_.check();
      prefetch(active_[std::min(at + 1, length(active_) - 1)]);
      const Index number = active_[at];
      double* const duals = duals_ + Size{number} * kLanes;
      const Row row = read(number);
      if (!assess(row, duals, gaps, losses)) continue;
      active_[kept++] = number;
      Lanes steps;
      for (int k = 0; k < kLanes; ++k) {
        const double pull = norms_[number] * duals[k] + row.residual[k];
        const double shrunk = pull - std::clamp(pull, -problems_.epsilon, problems_.epsilon);
        const double best = shrunk / std::max(norms_[number] + row.curvature[k], 1e-300);
        const double next = std::min(
            std::max(duals[k] + relaxation * (best - duals[k]), row.lower[k]), row.upper[k]);
        steps[k] = next - std::exchange(duals[k], next);
        sizes[k] += std::abs(next);
      }
      if (steps != Lanes{}) add(number, steps);
    }
    active_.resize(kept);
    double worst = 0;
    for (int k = 0; k < kLanes; ++k) {
      // Near the optimum, the sum of y b is between one and two times the objective.
      const double objective = std::max(objectives_[k], sizes[k] * label_size_ / 2);
      worst = std::max(worst, gaps[k] / objective);
    }
    return worst;
  }

  // The true gaps, from one pass over all rows at a fixed w. It chooses the active rows anew.
  void check() {
    Lanes gaps{}, losses{};
    active_.clear();
    for (const Index row : all_) {
      if (row % 4096 == 0) pool_.check();
      if (assess(read(row), duals_ + Size{row} * kLanes, gaps, losses)) active_.push_back(row);
    }
    for (Size feature = 0; feature <= rows_.width; ++feature) {
      for (int k = 0; k < kLanes; ++k) losses[k] += weight(feature, k) * weight(feature, k) / 2;
    }
    objectives_ = losses;
    for (int k = 0; k < kLanes; ++k)
      gaps_[k] = losses[k] == 0 ? 0 : std::max(gaps[k] / losses[k], 0.0);
  }

  void prefetch(Index row) const {
    const auto [columns, values] = rows_.entries(row);
    for (Index e = 0; e < std::min(length(values), 128); e += 8) {
      __builtin_prefetch(&values[e]);
      __builtin_prefetch(&columns[e]);
    }
    __builtin_prefetch(duals_ + Size{row} * kLanes);
  }

  const simd::Columns& columns_ = simd::routines().columns;
  const Problems& problems_;
  const Matrix& rows_;
  const bool is_regression_;
  double* const duals_;
  const Buffer<double> weights_;
  double* const bias_weights_;
  std::vector<double> norms_;
  ThreadPool& pool_;

  Lanes positives_{}, factors_{};
  std::vector<Index> all_, active_;
  double label_size_ = 1;
  bool is_warm_ = false;
  Lanes objectives_{}, gaps_{};
};

template <int kLanes>
void descend_by(const Problems& problems, const Stopping& stopping, std::span<double> duals,
                const Results& out, ThreadPool& pool) {
  const Index count = problems.count();
  pool.for_ranges(count, kLanes, [&](Index first, Index end) {
    Descent<kLanes> descent(problems, first, &duals[Size{first} * problems.rows.height], pool);
    std::fill(&out.epochs[first], &out.epochs[first] + (end - first), descent.run(stopping));
    for (Index p = first; p < end; ++p) out.gaps[p] = descent.gap(p - first);
    for (Size feature = 0; feature <= problems.rows.width; ++feature) {
      for (Index p = first; p < end; ++p)
        out.weights[feature * count + p] = descent.weight(feature, p - first);
    }
    pool.advance(static_cast<double>(end - first) / count);
  });
}

}  // namespace

Size dual_size(Index height, Index problems) {
  return Size{height} *
         (problems == 1 ? 1 : ceil_div(problems, simd::kLineLanes) * simd::kLineLanes);
}

void descend(const Problems& problems, const Stopping& stopping, std::span<double> duals,
             const Results& out, ThreadPool& pool) {
  EXPECTS(problems.rows.sparse() &&
          std::ssize(duals) == dual_size(problems.rows.height, problems.count()));
  if (problems.count() == 1) return descend_by<1>(problems, stopping, duals, out, pool);
  descend_by<simd::kLineLanes>(problems, stopping, duals, out, pool);
}

}  // namespace widemargin::linear
