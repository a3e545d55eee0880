#include "svm/formulations.hpp"

#include <algorithm>

namespace widemargin {
namespace {

// Fills each group's variables in order, until their magnitudes sum to `share` of all bounds.
void fill(Dual& dual, double share) {
  double total = 0;
  for (const Variable& variable : dual.variables) total += variable.upper - variable.lower;
  double left[kMostGroups] = {share * total, share * total};
  for (Variable& variable : dual.variables) {
    const double amount = std::min(left[variable.group], variable.upper - variable.lower);
    variable.value = variable.upper > 0 ? amount : -amount;
    left[variable.group] -= amount;
  }
}

}  // namespace

Dual formulate(Formulation formulation, double cost, double nu, double epsilon,
               std::span<const Example> examples) {
  using enum Formulation;
  Dual dual;
  dual.groups = formulation == nu_svc || formulation == nu_svr ? 2 : 1;
  dual.variables.reserve(examples.size());
  double total_weight = 0;
  for (const Example& example : examples) total_weight += example.weight;

  for (const Example& example : examples) {
    // A variable that runs from 0 to sign * bound.
    const auto add = [&](double sign, double bound, double linear) {
      const Index group = dual.groups == 2 && sign < 0;
      const double lower = sign > 0 ? 0 : -bound, upper = sign > 0 ? bound : 0;
      dual.variables.push_back({example.row, example.position, group, linear, lower, upper, 0});
    };
    const double y = example.target, weight = example.weight;
    switch (formulation) {
      case c_svc:
        add(y, cost * weight, -y);
        break;
      case nu_svc:
        add(y, weight, 0);
        break;
      case one_class:
        // Only here do the variables not sum to zero, so only here does an offset tilt them.
        add(1, weight, example.offset * nu * total_weight);
        break;
      case epsilon_svr:
        add(1, cost * weight, epsilon - y);
        add(-1, cost * weight, -epsilon - y);
        break;
      case nu_svr:
        add(1, cost * weight, -y);
        add(-1, cost * weight, -y);
        break;
    }
  }
  if (formulation == one_class) fill(dual, nu);
  if (formulation == nu_svc) fill(dual, nu / 2);
  if (formulation == nu_svr) fill(dual, nu / 4);
  return dual;
}

Decision decide(Formulation formulation, const Solution& solution) {
  const auto [positive, negative] = solution.levels;
  switch (formulation) {
    case Formulation::nu_svc:  // The margin is rescaled to 1.
      return {2 / (positive - negative), -(positive + negative) / 2};
    case Formulation::nu_svr:
      return {1, -(positive + negative) / 2};
    default:
      return {1, -positive};
  }
}

}  // namespace widemargin
