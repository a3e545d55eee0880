#include "svm/working_set.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/buffer.hpp"

namespace widemargin {
namespace {

// All empirical. Few variables enter at first, because violators chosen by a poor model are poor
// choices, and each that moves costs a row of the kernel matrix.
constexpr Index kWholeProblem = 192;
constexpr Index kFewestEntering = 64, kMostEntering = 384;
constexpr Index kMostKept = 1664;

// The variables with the lowest keys among those offered.
class Lowest {
 public:
  struct Candidate {
    double key;
    Index variable;
    bool operator<(const Candidate& other) const {
      return key < other.key || (key == other.key && variable < other.variable);
    }
  };

  explicit Lowest(Index count) : count_(count) {}

  // Only a lower key than this need be offered.
  double limit() const { return limit_; }

  void offer(double key, Index variable) {
    candidates_.push_back({key, variable});
    if (length(candidates_) == 3 * count_) prune();
  }

  std::span<const Candidate> finish() {
    if (length(candidates_) > count_) prune();
    std::sort(candidates_.begin(), candidates_.end());
    return candidates_;
  }

 private:
  void prune() {
    std::nth_element(candidates_.begin(), candidates_.begin() + count_ - 1, candidates_.end());
    candidates_.resize(count_);
    limit_ = candidates_.back().key;
  }

  const Index count_;
  double limit_ = std::numeric_limits<double>::infinity();
  std::vector<Candidate> candidates_;
};

}  // namespace

Index WorkingSet::capacity(const Dual& dual) {
  return std::min(length(dual.variables), kMostKept + kMostEntering);
}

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
  // When the free variables cannot all stay, every one that does is a row to pay for again.
  keep_free(dual, free <= kMostKept ? free : kMostEntering);
  add_violators(dual, gradient, std::clamp(support, kFewestEntering, kMostEntering));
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

void WorkingSet::add_violators(const Dual& dual, std::span<const double> gradient, Index most) {
  for (Index group = 0; group < dual.groups; ++group) {
    Lowest rising(most / (2 * dual.groups)), falling(most / (2 * dual.groups));
    for (Index v = 0; v < length(dual.variables); ++v) {
      const Variable& variable = dual.variables[v];
      // Without short circuits, each test is one branch, and seldom taken.
      const int is_open = !is_chosen_[v] && variable.group == group;
      const double g = gradient[v];
      if (is_open & variable.can_rise() & (g < rising.limit())) rising.offer(g, v);
      if (is_open & variable.can_fall() & (-g < falling.limit())) falling.offer(-g, v);
    }
    for (const auto& candidate : rising.finish()) add(candidate.variable);
    for (const auto& candidate : falling.finish()) add(candidate.variable);
  }
}

void WorkingSet::add(Index variable) {
  if (is_chosen_[variable]) return;
  by_age_.push_back(variable);
  is_chosen_[variable] = true;
}

}  // namespace widemargin
