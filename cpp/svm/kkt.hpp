#pragma once

#include <array>
#include <cmath>
#include <span>

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "svm/dual.hpp"

namespace widemargin {

// The gradients of one group: the lowest that can rise, the highest that can fall, and the free.
struct Bracket {
  double lowest = kInfinity, highest = -kInfinity;
  double free_sum = 0, free_count = 0;

  void cover(const Variable& variable, double gradient) {
    lowest = std::min(lowest, variable.can_rise() ? gradient : kInfinity);
    highest = std::max(highest, variable.can_fall() ? gradient : -kInfinity);
    free_sum += variable.is_free() * gradient;
    free_count += variable.is_free();
  }
  double gap() const { return highest - lowest; }
  // The gradient that the free variables share. With none, it is midway between the extremes.
  double level() const {
    if (free_count > 0) return free_sum / free_count;
    if (std::isfinite(lowest)) return std::isfinite(highest) ? (lowest + highest) / 2 : lowest;
    return std::isfinite(highest) ? highest : 0;
  }
};

// How every variable stands against the KKT conditions, as of the last `measure`.
class KktState {
 public:
  static constexpr double kBlocked = kInfinity;

  explicit KktState(const Dual& dual)
      : count_(length(dual.variables)), keys_(Size{2} * dual.groups * stride_, kBlocked) {}

  // `expansion` is Kb, by position.
  void measure(const Dual& dual, std::span<const double> expansion, ThreadPool& pool);

  // NaN if a gradient is not finite.
  double gap() const;
  // Only its extremes.
  Bracket bracket(Index group) const {
    return {totals_.least_keys[2 * group], -totals_.least_keys[2 * group + 1]};
  }
  Index free_count() const { return totals_.free; }
  Index support_count() const { return totals_.support; }

  // For each variable, its gradient if it can rise or minus that if it can fall, so that the worst
  // violators have the lowest keys. `kBlocked` for those that cannot, or are of another group.
  std::span<double> keys(Index group, bool falling) {
    return {&keys_[Size{2 * group + falling} * stride_], static_cast<std::size_t>(count_)};
  }

 private:
  struct Totals {
    std::array<double, 2 * kMostGroups> least_keys{kBlocked, kBlocked, kBlocked, kBlocked};
    double gradient = 0;
    Index free = 0, support = 0;
  };

  const Index count_, stride_ = padded(count_);
  const Buffer<double> keys_;
  Totals totals_;
};

}  // namespace widemargin
