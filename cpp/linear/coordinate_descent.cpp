#include "linear/coordinate_descent.hpp"

#include "linear/descent.hpp"

namespace widemargin::linear {
namespace {

// Float32 is left at this gap, or after this many epochs with no new low. Both are empirical.
constexpr double kLeastRoughGap = 1e-5;
constexpr Index kStalledEpochs = 8;

// Some problems along the values of C: in one vector of float32, and then in two of float64.
template <int kRoughLanes, int kPreciseLanes>
struct Path {
  const Problems& problems;
  const std::span<const double> costs;
  const Stopping& stopping;
  const Rows* const scored;
  const Results& out;
  ThreadPool& pool;

  void follow(Index first, Index end) const {
    Descent<float, kRoughLanes> rough(problems, first, stopping.seed, pool);
    Index at = 0, spent = 0;
    for (; at < length(costs); ++at) {
      rough.set_cost(costs[at]);
      spent = approach(rough);
      if (!scored || stopping.tolerance < kLeastRoughGap) break;
      if (rough.worst_gap() > stopping.tolerance) break;
      write(rough, at, first, end, spent);
    }
    if (at == length(costs)) return;
    pool.for_ranges(end - first, kPreciseLanes, [&](Index lane, Index end_lane) {
      Descent<double, kPreciseLanes> precise(problems, first + lane, stopping.seed, pool);
      precise.set_cost(costs[at]);
      precise.adopt(rough, lane);
      for (Index next = at; next < length(costs); ++next) {
        precise.set_cost(costs[next]);
        const Index epochs = finish(precise, next == at ? spent : 0);
        write(precise, next, first + lane, first + end_lane, epochs);
      }
    });
  }

  // Returns the epochs that it took.
  Index approach(Descent<float, kRoughLanes>& rough) const {
    const double tolerance = std::max(stopping.tolerance, kLeastRoughGap);
    double lowest = kInfinity;
    Index epochs = 0;
    for (Index stalled = 0; epochs < stopping.most_epochs && stalled < kStalledEpochs;) {
      rough.epoch(tolerance);
      ++epochs;
      if (rough.worst_gap() <= tolerance || std::isinf(rough.worst_gap())) break;
      stalled = rough.worst_gap() < lowest ? 0 : stalled + 1;
      lowest = std::min(lowest, rough.worst_gap());
    }
    return epochs;
  }

  // Goes on from so many epochs, and returns how many they have become.
  Index finish(Descent<double, kPreciseLanes>& precise, Index epochs) const {
    const auto goes_on = [&] {
      const double gap = precise.worst_gap();
      return epochs < stopping.most_epochs && gap > stopping.tolerance && std::isfinite(gap);
    };
    for (precise.certify(); goes_on(); precise.certify()) {
      for (; goes_on(); ++epochs) precise.epoch(stopping.tolerance);
    }
    return epochs;
  }

  // The results of the problems from `first` to `end`, at value number `at` of C.
  template <class Solved>
  void write(Solved& solved, Index at, Index first, Index end, Index epochs) const {
    const Size count = problems.count(), width = problems.rows.width;
    const Size height = scored ? scored->height() : width + 1;
    const int lanes = end - first;
    for (Size row = 0; row < height; ++row) {
      double* const values = &out.values[(at * height + row) * count + first];
      if (scored) {
        const auto decided = solved.decide(*scored, row);
        std::copy_n(decided.begin(), std::min<Size>(lanes, std::ssize(decided)), values);
      } else {
        for (int k = 0; k < lanes; ++k)
          values[k] = row < width ? solved.weight(row, k) : solved.bias_weight(k);
      }
    }
    for (int k = 0; k < lanes; ++k) {
      out.gaps[at * count + first + k] = solved.gap(k);
      out.epochs[at * count + first + k] = epochs;
    }
    pool.advance(static_cast<double>(lanes) / count / length(costs));
  }
};

}  // namespace

void descend(const Problems& problems, std::span<const double> costs, const Stopping& stopping,
             const Rows* scored, const Results& out, ThreadPool& pool) {
  if (problems.count() == 1)
    return Path<1, 1>{problems, costs, stopping, scored, out, pool}.follow(0, 1);
  using simd::kLineLanes;
  using SideBySide = Path<kLineLanes<float>, kLineLanes<double>>;
  const SideBySide path{problems, costs, stopping, scored, out, pool};
  pool.for_ranges(problems.count(), kLineLanes<float>,
                  [&](Index first, Index end) { path.follow(first, end); });
}

}  // namespace widemargin::linear
