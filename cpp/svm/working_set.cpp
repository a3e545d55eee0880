#include "svm/working_set.hpp"

#include <algorithm>
#include <utility>

#include "base/buffer.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// All empirical. Few variables enter at first, because violators chosen by a poor model are poor
// choices, and each that moves costs a row of the kernel matrix.
constexpr Index kWholeProblem = 192;
constexpr Index kFewestEntering = 64, kMostEntering = 384;
constexpr double kLateGap = 0.5;
constexpr Index kSampleStride = 16;
// Below this many variables, handing work to another thread costs more than it saves.
constexpr Index kWorthSharing = 8192;

// A round costs a pass over all variables for each that moved, so a large problem repays a larger
// working set. Late in a fit, the model is good enough to choose more violators.
Index most_kept(const Dual& dual) { return std::clamp(length(dual.variables) / 12, 1664, 3072); }
Index most_entering(const Dual& dual) {
  return std::clamp(length(dual.variables) / 6, 2 * kFewestEntering, kMostEntering);
}
Index most_entering_late(const Dual& dual) {
  return std::clamp(length(dual.variables) / 32, most_entering(dual), 1024);
}

// A key that a few more than `count` reach, to judge by a sample.
double likely_limit(std::span<const double> keys, Index count) {
  std::vector<double> sample;
  for (Index v = 0; v < length(keys); v += kSampleStride) sample.push_back(keys[v]);
  const Index rank = 3 * count / (2 * kSampleStride) + 3;
  if (rank >= length(sample)) return KktState::kBlocked;
  std::partial_sort(sample.begin(), sample.begin() + rank + 1, sample.end());
  return sample[rank];
}

// So many variables with the lowest keys, among those up to `most`.
std::vector<Index> lowest(std::span<const double> keys, Index count, double most) {
  const Buffer<Index> found(padded(length(keys)));
  const auto below = [&](double limit) {
    return simd::arithmetic<double>().below(keys.data(), length(keys), limit, found.data());
  };
  Index size = below(std::min(likely_limit(keys, count), most));
  if (size < count) size = below(most);
  if (size <= count) return {found.data(), found.data() + size};
  std::vector<std::pair<double, Index>> ranked(size);
  for (Index k = 0; k < size; ++k) ranked[k] = {keys[found[k]], found[k]};
  std::ranges::nth_element(ranked, ranked.begin() + count);
  std::vector<Index> variables(found.data(), found.data() + size);
  std::erase_if(variables, [&](Index v) { return std::pair{keys[v], v} >= ranked[count]; });
  return variables;
}

}  // namespace

Index WorkingSet::capacity(const Dual& dual) {
  return std::min(length(dual.variables), most_kept(dual) + most_entering_late(dual));
}

bool WorkingSet::is_whole(const Dual& dual) { return length(dual.variables) <= kWholeProblem; }

std::span<const Index> WorkingSet::choose(const Dual& dual, KktState& kkt, ThreadPool& pool) {
  if (is_whole(dual)) return sorted_ = numbers(0, length(dual.variables));

  const Index free = kkt.free_count(), support = kkt.support_count();
  // When the free variables cannot all stay, every one that does is a row to pay for again.
  const Index entering = kkt.gap() < kLateGap ? most_entering_late(dual) : most_entering(dual);
  keep_free(dual, free <= most_kept(dual) ? free : entering);
  add_violators(dual, kkt, std::clamp(support, kFewestEntering, entering), pool);
  sorted_ = by_age_;
  std::ranges::sort(sorted_);
  return sorted_;
}

// Keeps the free variables that entered last.
void WorkingSet::keep_free(const Dual& dual, Index most) {
  std::erase_if(by_age_, [&](Index v) { return !dual.variables[v].is_free(); });
  if (length(by_age_) > most) by_age_.erase(by_age_.begin(), by_age_.end() - most);
  is_chosen_.assign(dual.variables.size(), false);
  for (const Index v : by_age_) is_chosen_[v] = true;
  for (Index v = 0; v < length(dual.variables) && length(by_age_) < most; ++v) {
    if (dual.variables[v].is_free()) add(v);
  }
}

void WorkingSet::add_violators(const Dual& dual, KktState& kkt, Index most, ThreadPool& pool) {
  const Index sides = 2 * dual.groups;
  std::vector<Index> worst[2 * kMostGroups];
  const auto find = [&](Index side) {
    const std::span<double> keys = kkt.keys(side / 2, side % 2);
    for (const Index v : by_age_) keys[v] = KktState::kBlocked;
    // A violator lies beyond the extreme of the other side.
    const Bracket bracket = kkt.bracket(side / 2);
    worst[side] = lowest(keys, most / sides, side % 2 ? -bracket.lowest : bracket.highest);
  };
  if (length(dual.variables) >= kWorthSharing) {
    pool.for_each(sides, find);
  } else {
    for (Index side = 0; side < sides; ++side) find(side);
  }
  for (const std::vector<Index>& variables : worst) {
    for (const Index v : variables) add(v);
  }
}

void WorkingSet::add(Index variable) {
  if (is_chosen_[variable]) return;
  by_age_.push_back(variable);
  is_chosen_[variable] = true;
}

}  // namespace widemargin
