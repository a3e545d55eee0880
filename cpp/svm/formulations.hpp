// The five kinds of SVM, each as a dual for the solver and a rule that reads its solution.
// They are LIBSVM's problems (Chang and Lin, ACM TIST 2, 2011, section 2).
#pragma once

#include <span>

#include "svm/solver.hpp"

namespace widemargin {

enum class Formulation { c_svc, nu_svc, one_class, epsilon_svr, nu_svr };

// A training row.
struct Example {
  Index row, position;
  double target;  // +1 or -1 for a class
  double weight;  // above 0
  // What the solver's kernel lacks of the true one is offset(i) + offset(j).
  double offset;
};

Dual formulate(Formulation formulation, double cost, double nu, double epsilon,
               std::span<const Example> examples);

// The decision function is scale * (Kb + intercept).
struct Decision {
  double scale, intercept;
};

Decision decide(Formulation formulation, const Solution& solution);

// Whether the solution for one C is a feasible start for a larger C.
constexpr bool has_path(Formulation formulation) {
  return formulation == Formulation::c_svc || formulation == Formulation::epsilon_svr;
}

}  // namespace widemargin
