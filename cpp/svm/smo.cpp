#include "svm/smo.hpp"

#include <algorithm>

#include "simd/dispatch.hpp"

namespace widemargin {

template <class Real>
Descent smo(const Subproblem<Real>& problem, const Goal& goal, ThreadPool& pool) {
  constexpr Real kBlocked = kInfinity;
  const simd::Arithmetic<Real>& arithmetic = simd::arithmetic<Real>();
  const auto& [variables, groups, kernel, gradient] = problem;
  const Index count = length(variables), size = length(gradient);

  const Buffer<Real> scratch((2 * groups + 1) * size, kBlocked);
  Real *const diagonal = scratch.data(), *const up = diagonal + size,
              *const down = up + groups * size;
  std::fill_n(diagonal, size, 0);
  static constexpr Real kBarrier[] = {kBlocked, 0};  // A branch would often be mispredicted.
  const auto mark = [&](Index i) {
    const Variable& variable = problem.variables[i];
    up[variable.group * size + i] = kBarrier[variable.can_rise()];
    down[variable.group * size + i] = kBarrier[variable.can_fall()];
  };
  for (Index i = 0; i < count; ++i) {
    diagonal[i] = kernel[i][i];
    mark(i);
  }
  const auto view = [&](Index group) {
    return simd::Gradient<Real>{problem.gradient.data(), &up[group * size], &down[group * size],
                                size};
  };

  Index i = 0, j = 0;
  double step = 0;
  for (std::int64_t steps = 0;; ++steps) {
    // One pass applies the last step and finds the next variable to raise.
    auto worst = arithmetic.advance(view(0), static_cast<Real>(step), kernel[i], kernel[j]);
    for (Index group = 1; group < groups; ++group) {
      const auto other = arithmetic.advance(view(group), 0, kernel[i], kernel[j]);
      if (other.gap > worst.gap) worst = other;
    }
    if (worst.gap <= (steps < goal.spare_steps ? goal.final_gap : goal.gap)) return {steps, true};
    if (steps >= goal.most_steps || worst.lowest >= count) return {steps, worst.gap <= goal.gap};
    if (steps % 4096 == 4095) pool.check();

    i = worst.lowest;
    j = arithmetic.partner(view(variables[i].group), i, kernel[i], diagonal);
    // Only a gain that has overflowed or underflowed leaves the choice without a slope.
    if (j >= count || down[variables[i].group * size + j] != 0 || !(gradient[j] > gradient[i])) {
      return {steps, false};
    }

    Variable &rising = variables[i], &falling = variables[j];
    const double curvature = double{diagonal[i]} + diagonal[j] - 2 * double{kernel[i][j]};
    step = std::min({(gradient[j] - gradient[i]) / std::max(curvature, simd::kLeastCurvature),
                     rising.upper - rising.value, falling.value - falling.lower});
    rising.move(step);
    falling.move(-step);
    mark(i);
    mark(j);
  }
}

template Descent smo(const Subproblem<float>&, const Goal&, ThreadPool&);
template Descent smo(const Subproblem<double>&, const Goal&, ThreadPool&);

}  // namespace widemargin
