#include "svm/kkt.hpp"

#include <limits>
#include <vector>

#include "simd/dispatch.hpp"

namespace widemargin {

void KktState::measure(const Dual& dual, std::span<const double> expansion, ThreadPool& pool) {
  constexpr Index kSlice = 4096;
  // Which variables sit at a bound follows no pattern, so a sum takes the place of a branch.
  static constexpr double kBarrier[] = {kBlocked, 0};
  std::vector<Totals> slices(ceil_div(count_, kSlice));
  pool.for_ranges(count_, kSlice, [&](Index first, Index end) {
    double gradient = 0;
    Index free = 0, support = 0;
    for (Index v = first; v < end; ++v) {
      const Variable& variable = dual.variables[v];
      const double g = expansion[variable.position] + variable.linear;
      const bool can_rise = variable.can_rise(), can_fall = variable.can_fall();
      double* const keys = &keys_[Size{2} * variable.group * stride_ + v];
      gradient += g;
      free += can_rise & can_fall;
      support += variable.value != 0;
      keys[0] = kBarrier[can_rise] + g;
      keys[stride_] = kBarrier[can_fall] - g;
    }
    Totals totals{.gradient = gradient, .free = free, .support = support};
    for (Index side = 0; side < 2 * dual.groups; ++side) {
      totals.least_keys[side] = simd::arithmetic<double>().minimum(
          &keys_[Size{side} * stride_ + first], padded(end - first));
    }
    slices[first / kSlice] = totals;
  });
  totals_ = {};
  for (const Totals& slice : slices) {
    for (Index side = 0; side < 2 * kMostGroups; ++side) {
      totals_.least_keys[side] = std::min(totals_.least_keys[side], slice.least_keys[side]);
    }
    totals_.gradient += slice.gradient;
    totals_.free += slice.free;
    totals_.support += slice.support;
  }
}

double KktState::gap() const {
  if (!std::isfinite(totals_.gradient)) return std::numeric_limits<double>::quiet_NaN();
  return std::max(bracket(0).gap(), bracket(1).gap());
}

}  // namespace widemargin
