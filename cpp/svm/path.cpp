#include "svm/path.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "simd/routines.hpp"

namespace widemargin {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<Example> examples_of(const TrainingSet& data, const Path& path,
                                 const PairMatrix& matrix) {
  std::vector<Example> examples;
  examples.reserve(matrix.values.height());
  matrix.values.for_rows([&](Index row, Index position) {
    if (path.weights[row] <= 0) return;
    const double side = data.classes[row] == matrix.pair.first ? 1 : -1;
    const double target = data.targets.empty() ? side : data.targets[row];
    examples.push_back({row, position, target, path.weights[row], matrix.offset(row)});
  });
  return examples;
}

// Moves a dual from zero to the given coefficients, shrunk as far as it takes to be feasible.
void start_from(const Support& start, Dual& dual) {
  double sides[2] = {};
  for (Variable& variable : dual.variables) {
    const auto found = std::ranges::lower_bound(start, std::pair{variable.row, -kInfinity});
    if (found == start.end() || found->first != variable.row) continue;
    variable.move(found->second);
    sides[variable.value > 0] += std::abs(variable.value);
  }
  if (std::abs(sides[0] - sides[1]) <= 1e-12 * sides[0]) return;
  const double common = std::min(sides[0], sides[1]);
  for (Variable& variable : dual.variables) {
    if (variable.value != 0) variable.value *= common / sides[variable.value > 0];
  }
}

PairFit read_fit(const Dual& dual, const Solution& solution, const Decision& decision,
                 Clock::time_point begun) {
  const std::chrono::duration<double> taken = Clock::now() - begun;
  PairFit fit{{}, decision.scale * decision.intercept, solution, taken.count()};
  Support& support = fit.support;
  support.reserve(std::ranges::count_if(dual.variables, &Variable::value));
  for (const Variable& variable : dual.variables) {
    if (variable.value == 0) continue;
    if (support.empty() || support.back().first != variable.row)
      support.emplace_back(variable.row, 0);
    support.back().second += decision.scale * variable.value;
  }
  return fit;
}

// Where the coefficients do not sum to zero, each row's own offset counts too.
void add_offsets(const PairFit& fit, const PairMatrix& matrix, std::span<double> values) {
  double total = 0;
  for (const auto& [row, coef] : fit.support) total += coef;
  for (Index position = 0; position < length(values); ++position) {
    const Index row = matrix.values.rows()[position];
    if (row >= 0) values[position] += total * matrix.offset(row);
  }
}

// The constant fit of a pair that cannot be solved, if this is one.
std::optional<PairFit> without_solving(std::span<const Example> examples,
                                       const PairMatrix& matrix) {
  PairFit fit;
  if (matrix.values.scale().overflows()) {
    fit.solution.status = Status::overflow;
    return fit;
  }
  if (examples.empty()) return fit;
  // A class with no training rows loses to every class that has some.
  fit.intercept = examples.front().target;
  if (matrix.pair.first != matrix.pair.second && examples.back().target == fit.intercept)
    return fit;
  return std::nullopt;
}

}  // namespace

void solve_path(const TrainingSet& data, const Path& path, const Support& start,
                const PairMatrix& matrix, ThreadPool& pool, const PairVisitor& visit) {
  const std::vector<Example> examples = examples_of(data, path, matrix);
  const std::span<const Index> rows = matrix.values.rows();
  std::vector<double> values(rows.size());
  if (const auto constant = without_solving(examples, matrix)) {
    std::ranges::fill(values, constant->intercept);
    for (Index c = 0; c < length(path.costs); ++c) visit(c, *constant, rows, values);
    return;
  }

  // The default limit is LIBSVM's.
  const std::int64_t usual_steps = std::max<std::int64_t>(10'000'000, 100 * std::ssize(examples));
  const Stopping stopping{path.tolerance, path.most_steps < 0 ? usual_steps : path.most_steps,
                          path.certifies};
  // With an indefinite kernel, the start decides which local optimum is found.
  const bool is_warm = has_path(path.formulation) && path.is_convex;
  std::optional<Solver> solver;
  for (Index c = 0; c < length(path.costs); ++c) {
    const auto begun = Clock::now();
    Dual dual = formulate(path.formulation, path.costs[c], path.nu, path.epsilon, examples);
    if (is_warm && solver) {
      solver->widen(std::move(dual), path.costs[c] / path.costs[c - 1]);
    } else {
      if (is_warm && !start.empty()) start_from(start, dual);
      solver.emplace(matrix.values, std::move(dual), stopping, pool);
    }
    const Solution solution = solver->solve();
    const Decision decision = decide(path.formulation, solution);
    PairFit fit = read_fit(solver->dual(), solution, decision, begun);
    std::ranges::transform(solver->expansion(), values.begin(),
                           [&](double sum) { return decision.scale * sum + fit.intercept; });
    if (path.formulation == Formulation::one_class) add_offsets(fit, matrix, values);
    visit(c, std::move(fit), rows, values);
  }
}

// SMO on the whole kernel matrix in float64, which leaves little to certify.
bool solve_tiny(const Path& path, const GramKernel& kernel, const BlockCache& cache, Pair pair,
                ThreadPool& pool, const PairVisitor& visit) {
  constexpr Index kMostRows = 32, kPatience = 1024;  // Empirical.
  constexpr Index kLine = simd::kLineLanes<double>;
  const std::span<const Index> firsts = cache.members(pair.first),
                               seconds = cache.members(pair.second);
  const Index size = length(firsts) + length(seconds);
  const bool is_plain = path.formulation == Formulation::c_svc && path.costs.size() == 1 &&
                        (path.held_out.empty() || path.certifies) && !path.start && !path.follows;
  const bool are_two = !firsts.empty() && !seconds.empty() && pair.first != pair.second;
  if (size > kMostRows || !is_plain || !are_two) return false;
  const auto begun = Clock::now();
  Index rows[kMostRows];
  Example examples[kMostRows];
  double gradient[kMostRows] = {};
  RowBounds bounds;
  for (Index i = 0; i < size; ++i) {
    rows[i] = i < length(firsts) ? firsts[i] : seconds[i - length(firsts)];
    if (cache.next_copy(rows[i]) >= 0) return false;
    examples[i] = {rows[i], i, i < length(firsts) ? 1.0 : -1.0,
                   std::max(path.weights[rows[i]], 0.0), 0};
    gradient[i] = -examples[i].target;
    bounds.cover(kernel.fast.bounds(rows[i]));
  }
  const KernelScale scale = kernel.exact.scale<double>(bounds, bounds, Case::worst);
  if (scale.overflows()) return false;
  thread_local const Block<double> values(kMostRows, kMostRows);
  KernelPanel<double>(kernel.exact, std::span(rows, size))
      .values(std::span(rows, size), values.rows());
  Dual dual = formulate(path.formulation, path.costs[0], 0, 0, std::span(examples, size));
  const Subproblem<double> problem{dual.variables, 1, values,
                                   std::span(gradient, ceil_div(size, kLine) * kLine)};
  const Goal goal{path.tolerance / 2, path.most_steps < 0 ? kPatience : path.most_steps, 0, 0};
  const Descent descent = smo(problem, goal.within(kPatience), pool);

  // The certificate, from a gradient that is summed afresh.
  double total = 0;
  for (const Variable& variable : dual.variables) total += std::abs(variable.value);
  for (Variable& variable : dual.variables) variable.move(variable.to_bound(kHair * total));
  Bracket bracket;
  double decisions[kMostRows];
  for (Index i = 0; i < size; ++i) {
    double g = dual.variables[i].linear;
    for (Index j = 0; j < size; ++j) g += dual.variables[j].value * values[i][j];
    bracket.cover(dual.variables[i], g);
    decisions[i] = g - dual.variables[i].linear;
  }
  const double rounding = (size + 2) * kRoundoff<double> * (1 + total * scale.magnitude);
  const double gap = bracket.gap() + 2 * (total * scale.error() + rounding);
  if (!(gap <= path.tolerance && std::isfinite(gap))) return false;
  const Solution solution{Status::converged, std::max(gap, 0.0), descent.steps, {bracket.level()}};
  PairFit fit = read_fit(dual, solution, decide(path.formulation, solution), begun);
  for (Index i = 0; i < size; ++i) decisions[i] += fit.intercept;
  visit(0, std::move(fit), std::span(rows, size), std::span(decisions, size));
  return true;
}

}  // namespace widemargin
