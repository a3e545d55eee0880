// Solves the dual of dual.hpp to LIBSVM's stopping rule: a KKT gap of at most the tolerance.
//
// Each round chooses a working set, solves for it by SMO with its own small kernel matrix, and
// then updates every gradient by one block product (Joachims, 1999; Wen et al., JMLR 19, 2018).
//
// Kernel values are float32 and sums are float64. The solver estimates how far their rounding has
// carried the gradient. When that nears the gap, it recomputes the gradient in float64.
#pragma once

#include <array>
#include <span>
#include <tuple>
#include <vector>

#include "gram/kernel_matrix.hpp"
#include "svm/smo.hpp"
#include "svm/standing.hpp"
#include "svm/submatrix.hpp"
#include "svm/working_set.hpp"

namespace widemargin {

enum class Status { converged, unconverged, overflow };

struct Stopping {
  double tolerance;
  std::int64_t most_steps;
};

struct Solution {
  Status status;
  double gap;
  std::int64_t steps;
  // The gradient that each group's free variables share.
  std::array<double, kMostGroups> levels;
};

class Solver {
 public:
  // The dual's values must be feasible.
  Solver(const KernelMatrix& matrix, Dual dual, Team& team);

  Solution solve(const Stopping& stopping);

  // Multiplies every bound by a ratio of at least 1, and starts from the better of the last
  // solution and that solution times the ratio. The sum of the variables must be zero.
  void widen(Dual wider, double ratio);

  const Dual& dual() const { return dual_; }
  // Kb at every position, whether or not it has a variable.
  std::span<const double> expansion() const { return expansion_; }

 private:
  template <class Real>
  void recompute();
  template <class Real>
  void add_to_expansion(std::span<const Variable> changes);
  double gradient_of(const Variable& variable) const {
    return expansion_[variable.position] + variable.linear;
  }
  double drift() const;
  template <class Real>
  bool round(const Goal& goal);
  template <class Real>
  void descend(const Subproblem<Real>& problem, const Goal& goal);
  std::array<double, kMostGroups> levels() const;

  const KernelMatrix& matrix_;
  Team& team_;
  Dual dual_;
  std::vector<double> expansion_;
  Standing standing_;
  WorkingSet working_set_;
  std::tuple<Submatrix<float>, Submatrix<double>> submatrix_;

  std::int64_t steps_ = 0;
  double squared_moves_ = 0;  // over all float32 updates of the expansion
  bool is_precise_;
  bool is_stiff_ = false;  // SMO has proved slow on this problem
};

}  // namespace widemargin
