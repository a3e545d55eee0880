#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "svm/dual.hpp"

namespace widemargin {

// How every variable stands against the KKT conditions, as of the last `measure`.
class KktState {
 public:
  static constexpr double kBlocked = std::numeric_limits<double>::infinity();

  explicit KktState(const Dual& dual);

  // `expansion` is Kb, by position.
  void measure(const Dual& dual, std::span<const double> expansion, ThreadPool& pool);

  // NaN if a gradient is not finite.
  double gap() const;
  // The lowest gradient of a group that can rise, and the highest that can fall.
  struct Bracket {
    double lowest, highest;
  };
  Bracket bracket(Index group) const {
    return {totals_.least_keys[2 * group], -totals_.least_keys[2 * group + 1]};
  }
  // Between those two.
  double middle(Index group) const;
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

  Totals measure_slice(const Dual& dual, std::span<const double> expansion, Index slice);

  const Index count_, stride_;
  const Buffer<double> keys_;
  Totals totals_;
};

}  // namespace widemargin
