#include "svm/solver.hpp"

#include <algorithm>
#include <cmath>

#include "simd/routines.hpp"
#include "svm/active_set.hpp"

namespace widemargin {
namespace {

// A round cuts its working set's gap to this share of the whole gap. Empirical, as are the rest.
constexpr double kRoundShare = 0.1;
// A set that holds every variable goes as far as float32 can, since no other can undo its steps.
constexpr double kWholeShare = 1e-4;
// Updating the gradient costs about one SMO step for each variable. Once the gap is small, this
// share of that cost is well spent on further steps that may save a round.
constexpr double kSpareShare = 0.25, kSmallGap = 0.2;
// The active-set method costs about so many SMO passes over one value, times the free count cubed.
constexpr double kActiveSetCost = 0.125;
// After so many float64 gradients for one C, all the rest is done in float64.
constexpr int kMostRefinements = 2;
// After so many certificates that are too wide, float64 itself cannot reach the tolerance.
constexpr int kMostCertificates = 3;
// A proven error up to this is simply added to the gap.
constexpr double kLoosestCertificate = 8e-4;
// SMO steps for each variable of a working set, after which a round ends regardless.
constexpr std::int64_t kPatience = 16;

}  // namespace

Solver::Solver(KernelMatrix& matrix, Dual dual, const Stopping& stopping, ThreadPool& pool)
    : matrix_(matrix), stopping_(stopping), pool_(pool), dual_(std::move(dual)) {
  EXPECTS(!dual_.variables.empty() && stopping.tolerance > 0);
  gradient_.recompute(dual_, is_precise_);
}

Solution Solver::solve() {
  const double tolerance = stopping_.tolerance;
  steps_ = 0;
  int refinements = 0, certificates = 0;
  double target = tolerance;
  for (bool is_stuck = false;;) {
    if (is_precise_ && gradient_.outgrows_coding(dual_)) gradient_.recompute(dual_);
    measure();
    const double gap = kkt_.gap();
    // Each end of the gap may be off by the drift, and the true gap must stay within twice `tol`.
    const bool has_drifted = !(gradient_.drift() <= std::max(gap, tolerance) / 2);
    if (!is_precise_ && (has_drifted || is_stuck || is_stiff_)) {
      is_precise_ = is_stuck || is_stiff_ || ++refinements > kMostRefinements;
      is_stuck = false;
      gradient_.recompute(dual_);
      continue;
    }
    if (std::isnan(gap) || gap == kInfinity) return {Status::overflow, gap, steps_, {}};
    // A certificate adds the rounding to the gap, so the gap must leave room for it.
    if (stopping_.certifies && gap <= target) {
      const double room = gradient_.drift() + 2 * gradient_.refreshed_error(dual_);
      target = std::min(target, std::max(tolerance - room, tolerance / 2));
    }
    const bool is_spent = is_stuck || steps_ >= stopping_.most_steps;
    if (gap <= target || is_spent) {
      snap_to_bounds();
      const double bound =
          stopping_.certifies ? certify() : std::max(gap + 2 * gradient_.error(dual_), 0.0);
      const bool has_converged = (stopping_.certifies ? bound : gap) <= tolerance;
      if (has_converged || is_spent || ++certificates == kMostCertificates) {
        return {has_converged ? Status::converged : Status::unconverged, bound, steps_, levels()};
      }
      target /= 2;
      gradient_.recompute(dual_);
      continue;
    }
    // A few more steps leave room for the proven error, which spares the float64 gradients.
    const double final_gap = std::min(tolerance * (stopping_.certifies ? 0.3 : 0.5), 0.9 * target);
    const double spare_steps = gap < kSmallGap ? kSpareShare * length(dual_.variables) : 0;
    const double share = WorkingSet::is_whole(dual_) ? kWholeShare : kRoundShare;
    const Goal goal{.gap = std::max(share * gap, final_gap),
                    .most_steps = stopping_.most_steps - steps_,
                    .final_gap = final_gap,
                    .spare_steps = static_cast<std::int64_t>(spare_steps)};
    is_stuck = !(is_precise_ ? round<double>(goal) : round<float>(goal));
  }
}

// An upper bound on the float64 gap. A variable whose gradient is further than its proven error
// from the lowest or the highest cannot be beyond them, so only the others are computed again.
double Solver::certify() {
  const double error = gradient_.error(dual_);
  if (2 * error <= std::min(stopping_.tolerance - kkt_.gap(), kLoosestCertificate)) {
    return std::max(kkt_.gap() + 2 * error, 0.0);
  }
  const std::array before{kkt_.bracket(0), kkt_.bracket(1)};
  std::vector<Index> near;
  for (const Variable& variable : dual_.variables) {
    const Bracket& bracket = before[variable.group];
    const double g = gradient_.of(variable);
    const bool is_near = (variable.can_rise() && !(g - error > bracket.lowest)) ||
                         (variable.can_fall() && !(g + error < bracket.highest));
    if (is_near && (near.empty() || near.back() != variable.position))
      near.push_back(variable.position);
  }
  gradient_.refresh(dual_, near);
  measure();
  if (std::isnan(kkt_.gap())) return kInfinity;

  const double rounding = gradient_.refreshed_error(dual_);
  double bound = 0;
  for (Index group = 0; group < dual_.groups; ++group) {
    const Bracket after = kkt_.bracket(group);
    bound = std::max(bound, std::max(before[group].highest, after.highest + rounding) -
                                std::min(before[group].lowest, after.lowest - rounding));
  }
  return bound;
}

// A variable moves only if no gradient can tell.
void Solver::snap_to_bounds() {
  double total = 0;
  for (const Variable& variable : dual_.variables) total += std::abs(variable.value);
  const double hair =
      std::min(kHair * total, 0x1p-8 * stopping_.tolerance / matrix_.scale().magnitude);
  std::vector<Variable> changes;
  for (Variable& variable : dual_.variables) {
    if (variable.to_bound(hair) == 0) continue;
    changes.emplace_back(variable).value = variable.to_bound(hair);
    variable.move(changes.back().value);
  }
  if (changes.empty()) return;
  gradient_.add(changes, is_precise_);
  measure();
}

// Returns whether any variable moved.
template <class Real>
bool Solver::round(const Goal& goal) {
  Submatrix<Real>& kernel = std::get<Submatrix<Real>>(submatrix_);
  const std::span<const Index> chosen =
      kernel.arrange(dual_, working_set_.choose(dual_, kkt_, pool_));
  const Index size = length(chosen);
  std::vector<Variable> variables(size);
  const Index width = ceil_div(size, simd::kLineLanes<Real>) * simd::kLineLanes<Real>;
  const Buffer<Real> gradient(width, 0);
  for (Index i = 0; i < size; ++i) {
    variables[i] = dual_.variables[chosen[i]];
    const double level = kkt_.bracket(variables[i].group).level();
    gradient[i] = static_cast<Real>(gradient_.of(variables[i]) - level);
  }

  descend<Real>({variables, dual_.groups, kernel.values(), std::span(gradient.data(), width)},
                goal);

  std::vector<Variable> changes;
  changes.reserve(size);
  for (Index i = 0; i < size; ++i) {
    Variable& variable = dual_.variables[chosen[i]];
    if (variables[i].value == variable.value) continue;
    changes.emplace_back(variable).value = variables[i].value - variable.value;
    variable.value = variables[i].value;
  }
  std::ranges::sort(changes, {}, [](const Variable& v) { return std::pair{v.position, v.upper}; });
  gradient_.add(changes, is_precise_);
  return !changes.empty();
}

template <class Real>
void Solver::descend(const Subproblem<Real>& problem, const Goal& goal) {
  const Index size = length(problem.variables);
  const std::int64_t patience = is_stiff_ ? 2 * size : kPatience * size + 1024;
  const Descent first = smo(problem, goal.within(patience), pool_);
  steps_ += first.steps;
  if (first.converged || first.steps < patience) return;

  if constexpr (std::is_same_v<Real, double>) {
    if (is_stiff_) {
      std::int64_t left = goal.most_steps - first.steps;
      const std::int64_t taken = active_set(problem, goal.gap, left, pool_).steps;
      left = std::min(left - taken, kPatience * size);
      steps_ += taken + smo(problem, goal.within(left), pool_).steps;
    }
  }
  // Turn to the active-set method once SMO has spent about what that would cost.
  const double free = std::ranges::count_if(problem.variables, &Variable::is_free);
  is_stiff_ |= static_cast<double>(steps_) * size > kActiveSetCost * free * free * free;
}

std::array<double, kMostGroups> Solver::levels() const {
  Bracket brackets[kMostGroups];
  for (const Variable& v : dual_.variables) brackets[v.group].cover(v, gradient_.of(v));
  return {brackets[0].level(), brackets[1].level()};
}

void Solver::widen(Dual wider, double ratio) {
  EXPECTS(ratio >= 1 && wider.variables.size() == dual_.variables.size());
  double quadratic = 0, linear = 0;
  for (const Variable& variable : dual_.variables) {
    quadratic += variable.value * expansion()[variable.position] / 2;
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
  if (scales) gradient_.scale(ratio);
}

}  // namespace widemargin
