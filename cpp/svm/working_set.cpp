#include "svm/working_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/buffer.hpp"

namespace widemargin {
namespace {

int knob(const char* name, int value) { return getenv(name) ? atoi(getenv(name)) : value; }
// All empirical. Few variables enter at first, because violators chosen by a poor model are poor
// choices, and each that moves costs a row of the kernel matrix.
const Index kWholeProblem = knob("WM_WHOLE", 192);
const Index kFewestEntering = knob("WM_FEW", 64), kMostEntering = knob("WM_MOST", 384);
const Index kMostKept = knob("WM_KEPT", 1664);

}  // namespace

std::span<const Index> WorkingSet::choose(const Dual& dual, std::span<const double> gradient) {
  const Index count = length(dual.variables);
  if (count <= kWholeProblem) {
    sorted_.resize(count);
    std::iota(sorted_.begin(), sorted_.end(), 0);
    return sorted_;
  }

  Index free = 0, support = 0;
  for (const Variable& variable : dual.variables) {
    free += variable.is_free();
    support += variable.value != 0;
  }
  const Index entering = std::clamp(support, kFewestEntering, kMostEntering);
  // When the free variables cannot all stay, every one that does is a row to pay for again.
  keep_free(dual, free <= kMostKept ? free : kMostEntering);

  for (Index group = 0; group < dual.groups; ++group) {
    rising_.clear();
    falling_.clear();
    for (Index v = 0; v < count; ++v) {
      const Variable& variable = dual.variables[v];
      if (is_chosen_[v] || variable.group != group) continue;
      if (variable.can_rise()) rising_.push_back({gradient[v], v});
      if (variable.can_fall()) falling_.push_back({-gradient[v], v});
    }
    add_lowest(rising_, entering / (2 * dual.groups));
    add_lowest(falling_, entering / (2 * dual.groups));
  }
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
    if (is_chosen_[v] || !dual.variables[v].is_free()) continue;
    by_age_.push_back(v);
    is_chosen_[v] = true;
  }
}

void WorkingSet::add_lowest(std::vector<Candidate>& candidates, Index most) {
  const auto end = candidates.begin() + std::min(most, length(candidates));
  std::ranges::nth_element(candidates, end);
  std::sort(candidates.begin(), end);
  for (auto candidate = candidates.begin(); candidate != end; ++candidate) {
    if (is_chosen_[candidate->variable]) continue;
    by_age_.push_back(candidate->variable);
    is_chosen_[candidate->variable] = true;
  }
}

}  // namespace widemargin
