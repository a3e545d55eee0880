// Solves the dual of dual.hpp to LIBSVM's stopping rule: a KKT gap of at most the tolerance.
//
// Each round chooses a working set, solves for it by SMO with its own small kernel matrix, and
// then updates every gradient by one block product (Joachims, 1999; Wen et al., JMLR 19, 2018).
//
// Kernel values are float32 until their rounding nears the gap. Float32 only leads the way: the gap
// that is reported comes from float64 gradients, for every variable that could decide it.
#pragma once

#include <array>
#include <span>
#include <tuple>

#include "svm/gradient.hpp"
#include "svm/kkt.hpp"
#include "svm/smo.hpp"
#include "svm/submatrix.hpp"
#include "svm/working_set.hpp"

namespace widemargin {

enum class Status { converged, unconverged, overflow };

struct Stopping {
  double tolerance;
  std::int64_t most_steps;
  // With no certificate, a fit stops on an estimate of its rounding, and its gap is a loose bound.
  bool certifies;
};

struct Solution {
  Status status;
  double gap;  // at least the float64 gap
  std::int64_t steps;
  // The gradient that each group's free variables share.
  std::array<double, kMostGroups> levels;
};

class Solver {
 public:
  // The dual's values must be feasible.
  Solver(KernelMatrix& matrix, Dual dual, const Stopping& stopping, ThreadPool& pool);

  Solution solve();

  // Multiplies every bound by a ratio of at least 1, and starts from the better of the last
  // solution and that solution times the ratio. The sum of the variables must be zero.
  void widen(Dual wider, double ratio);

  const Dual& dual() const { return dual_; }
  // Kb at every position, whether or not it has a variable.
  std::span<const double> expansion() const { return gradient_.expansion(); }

 private:
  void measure() { kkt_.measure(dual_, expansion(), pool_); }
  template <class Real>
  bool round(const Goal& goal);
  template <class Real>
  void descend(const Subproblem<Real>& problem, const Goal& goal);
  void snap_to_bounds();
  double certify();
  std::array<double, kMostGroups> levels() const;

  KernelMatrix& matrix_;
  const Stopping stopping_;
  ThreadPool& pool_;
  Dual dual_;
  Gradient gradient_{matrix_, stopping_.tolerance};
  KktState kkt_{dual_};
  WorkingSet working_set_;
  std::tuple<Submatrix<float>, Submatrix<double>> submatrix_{matrix_, matrix_};

  std::int64_t steps_ = 0;
  bool is_precise_ = !matrix_.scale().fits_float32();
  bool is_stiff_ = false;  // SMO has proved slow on this problem
};

}  // namespace widemargin
