#include "svm/solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "svm/active_set.hpp"

namespace widemargin {
namespace {

// A round cuts its working set's gap to this share of the whole gap. Empirical, as are the rest.
constexpr double kRoundShare = 0.1;
// Updating the gradient costs about one SMO step for each variable. Once the gap is within the
// margin, this share of that cost is well spent on further steps that may save a round.
constexpr double kSpareShare = 0.25;
// The active-set method costs about this many SMO passes over one value, for each cubed free
// variable.
constexpr double kActiveSetCost = 0.125;
// After so many float64 gradients for one C, all the rest is done in float64.
constexpr int kMostRefinements = 2;
// SMO steps for each variable of a working set, after which a round ends regardless.
constexpr std::int64_t kPatience = 16;

}  // namespace

Solver::Solver(const KernelMatrix& matrix, Dual dual, Team& team)
    : matrix_(matrix),
      team_(team),
      dual_(std::move(dual)),
      expansion_(matrix.rows().size()),
      standing_(dual_),
      submatrix_(matrix, matrix),
      is_precise_(!matrix.scale().fits_float32()) {
  is_precise_ ? recompute<double>() : recompute<float>();
}

Solution Solver::solve(const Stopping& stopping) {
  steps_ = 0;
  int refinements = 0;
  for (bool is_stuck = false;;) {
    standing_.measure(dual_, expansion_, team_);
    const double gap = standing_.gap();
    // Each end of the gap may be off by the drift, and the true gap must stay within twice `tol`.
    const bool has_drifted = !(drift() <= std::max(gap, stopping.tolerance) / 2);
    if (!is_precise_ && (has_drifted || is_stuck || is_stiff_)) {
      is_precise_ = is_stuck || is_stiff_ || ++refinements > kMostRefinements;
      is_stuck = false;
      recompute<double>();
      continue;
    }
    if (std::isnan(gap) || gap == std::numeric_limits<double>::infinity()) {
      return {Status::overflow, gap, steps_, {}};
    }
    if (gap <= stopping.tolerance) return {Status::converged, std::max(gap, 0.0), steps_, levels()};
    if (is_stuck || steps_ >= stopping.most_steps) {
      return {Status::unconverged, gap, steps_, levels()};
    }
    const double spare_steps = gap < 1 ? kSpareShare * length(dual_.variables) : 0;
    const Goal goal{.gap = std::max(kRoundShare * gap, stopping.tolerance / 2),
                    .most_steps = stopping.most_steps - steps_,
                    .final_gap = stopping.tolerance / 2,
                    .spare_steps = static_cast<std::int64_t>(spare_steps)};
    is_stuck = !(is_precise_ ? round<double>(goal) : round<float>(goal));
  }
}

// Returns whether any variable moved.
template <class Real>
bool Solver::round(const Goal& goal) {
  Submatrix<Real>& kernel = std::get<Submatrix<Real>>(submatrix_);
  const std::span<const Index> chosen =
      kernel.arrange(dual_, working_set_.choose(dual_, standing_, team_));
  const Index size = length(chosen);
  std::vector<Variable> variables(size);
  const Buffer<Real> gradient(padded(size), 0);
  for (Index i = 0; i < size; ++i) {
    variables[i] = dual_.variables[chosen[i]];
    gradient[i] =
        static_cast<Real>(gradient_of(variables[i]) - standing_.middle(variables[i].group));
  }

  descend<Real>(
      {variables, dual_.groups, kernel.values(), std::span(gradient.data(), padded(size))}, goal);

  std::vector<Variable> changes;
  for (Index i = 0; i < size; ++i) {
    Variable& variable = dual_.variables[chosen[i]];
    if (variables[i].value == variable.value) continue;
    changes.emplace_back(variable).value = variables[i].value - variable.value;
    variable.value = variables[i].value;
  }
  std::ranges::sort(changes, {}, [](const Variable& v) { return std::pair{v.position, v.upper}; });
  add_to_expansion<Real>(changes);
  return !changes.empty();
}

template <class Real>
void Solver::descend(const Subproblem<Real>& problem, const Goal& goal) {
  const Index size = length(problem.variables);
  const std::int64_t patience = is_stiff_ ? 2 * size : kPatience * size + 1024;
  const Descent first = smo(problem, goal.within(patience), team_);
  steps_ += first.steps;
  if (first.converged || first.steps < patience || dual_.groups > 1) return;

  if constexpr (std::is_same_v<Real, double>) {
    if (is_stiff_) {
      std::int64_t left = goal.most_steps - first.steps;
      const std::int64_t taken = active_set(problem, goal.gap, left, team_).steps;
      left = std::min(left - taken, kPatience * size);
      steps_ += taken + smo(problem, goal.within(left), team_).steps;
    }
  }
  // Turn to the active-set method once SMO has spent about what that would cost.
  const double free = std::ranges::count_if(problem.variables, &Variable::is_free);
  is_stiff_ |= static_cast<double>(steps_) * size > kActiveSetCost * free * free * free;
}

template <class Real>
void Solver::add_to_expansion(std::span<const Variable> changes) {
  std::vector<Index> positions;
  std::vector<double> weights;
  for (const Variable& change : changes) {
    if (change.value == 0) continue;
    if (positions.empty() || positions.back() != change.position) {
      positions.push_back(change.position);
      weights.push_back(0);
    }
    weights.back() += change.value;
    if constexpr (std::is_same_v<Real, float>) squared_moves_ += change.value * change.value;
  }
  if (!positions.empty()) matrix_.accumulate<Real>(positions, weights, expansion_);
}

template <class Real>
void Solver::recompute() {
  std::ranges::fill(expansion_, 0);
  squared_moves_ = 0;
  add_to_expansion<Real>(dual_.variables);
}

// Rounding errors add like a random walk. The worst row lies a few deviations out.
double Solver::drift() const {
  constexpr double kDeviations = 4;
  return kDeviations * matrix_.scale().error * std::sqrt(squared_moves_);
}

std::array<double, kMostGroups> Solver::levels() const {
  std::array<double, kMostGroups> sums{}, counts{};
  for (const Variable& variable : dual_.variables) {
    if (!variable.is_free()) continue;
    sums[variable.group] += gradient_of(variable);
    ++counts[variable.group];
  }
  for (Index group = 0; group < kMostGroups; ++group) {
    sums[group] = counts[group] > 0 ? sums[group] / counts[group] : standing_.middle(group);
  }
  return sums;
}

void Solver::widen(Dual wider, double ratio) {
  double quadratic = 0, linear = 0;
  for (const Variable& variable : dual_.variables) {
    quadratic += variable.value * expansion_[variable.position] / 2;
    linear += variable.value * variable.linear;
  }
  const bool scales = ratio * (ratio * quadratic + linear) < quadratic + linear;
  for (Index v = 0; v < length(dual_.variables); ++v) {
    const Variable& last = dual_.variables[v];
    Variable& next = wider.variables[v];
    next.value = !scales            ? last.value
                 : !last.can_rise() ? next.upper
                 : !last.can_fall() ? next.lower
                                    : std::clamp(last.value * ratio, next.lower, next.upper);
  }
  dual_ = std::move(wider);
  if (!scales) return;
  for (double& value : expansion_) value *= ratio;
  squared_moves_ *= ratio * ratio;
}

}  // namespace widemargin
