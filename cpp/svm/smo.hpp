// Sequential minimal optimisation on a working set whose kernel matrix is at hand. Each step moves
// the pair that second-order selection finds (Fan, Chen and Lin, JMLR 6, 2005).
#pragma once

#include <span>

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "svm/dual.hpp"

namespace widemargin {

// The dual with all variables fixed but a few.
template <class Real>
struct Subproblem {
  std::span<Variable> variables;
  Index groups;
  const Block<Real>& kernel;
  // Less a constant for each group, which changes no step and keeps the values small.
  std::span<Real> gradient;
};

struct Descent {
  std::int64_t steps = 0;
  bool converged = false;
};

// A descent ends at `gap`, or goes on towards `final_gap` until it has taken `spare_steps`.
struct Goal {
  double gap;
  std::int64_t most_steps;
  double final_gap;
  std::int64_t spare_steps;

  Goal within(std::int64_t steps) const {
    return {gap, std::min(most_steps, steps), final_gap, spare_steps};
  }
};

template <class Real>
Descent smo(const Subproblem<Real>& problem, const Goal& goal, ThreadPool& pool);

}  // namespace widemargin
