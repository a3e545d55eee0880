// Sequential minimal optimisation on a working set whose kernel matrix is at hand. Each step moves
// the pair that second-order selection finds (Fan, Chen and Lin, JMLR 6, 2005).
#pragma once

#include <span>

#include "base/buffer.hpp"
#include "base/team.hpp"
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

// Steps until the subproblem's gap is at most `tolerance`.
template <class Real>
Descent smo(const Subproblem<Real>& problem, double tolerance, std::int64_t most_steps, Team& team);

}  // namespace widemargin
