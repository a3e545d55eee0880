#include "svm/active_set.hpp"

#include <array>
#include <vector>

#include "svm/cholesky.hpp"
#include "svm/kkt.hpp"

namespace widemargin {
namespace {

class ActiveSet {
 public:
  explicit ActiveSet(const Subproblem<double>& problem)
      : variables_(problem.variables),
        kernel_(problem.kernel),
        gradient_(problem.gradient),
        in_basis_(count_),
        unapplied_(count_) {
    for (Index i = 0; i < count_; ++i) {
      scale_ = std::max(scale_, std::abs(centred(i, i)) + 1e-4 * std::abs(kernel_[i][i]));
    }
    if (scale_ == 0) scale_ = 1;
  }

  Descent run(double tolerance, std::int64_t most_steps, ThreadPool& pool) {
    for (Index i = 0; i < count_; ++i) {
      if (variables_[i].is_free() && !enter(i, /*only_if_independent=*/true)) return {};
      if (i % 16 == 0) pool.check();
    }
    Descent descent;
    while (descent.steps < most_steps) {
      do {
        descent.steps += 1 + length(basis_) / 16;
        pool.check();
      } while (!basis_.empty() && !newton_step());
      const bool has_descended = apply_moves();
      descent.steps += length(basis_) / 4;
      descent.converged = gap() <= tolerance;
      if (descent.converged) break;
      // Variables that enter together can all be turned back. One that enters alone cannot.
      failures_ = has_descended ? 0 : failures_ + 1;
      if (failures_ > 3 || !enter_violators(failures_ > 1 ? 1 : kEntering, tolerance)) break;
    }
    return descent;
  }

 private:
  static constexpr Index kEntering = 16;
  // As shares of the largest diagonal entry. The ridge makes a dependent variable's step long
  // but finite, so that it runs to a bound.
  static constexpr double kRidge = 1e-11, kIndependent = 1e-7;

  using Levels = std::array<double, kMostGroups>;

  Index group(Index i) const { return variables_[i].group; }

  // On steps that sum to zero in each group, the kernel equals itself centred on any one point,
  // plus any constant within a group. That form is positive definite whenever the points are
  // affinely independent.
  double centred(Index i, Index j) const {
    return (kernel_[i][j] - kernel_[0][i]) - (kernel_[0][j] - kernel_[0][0]);
  }

  // Returns false if the kernel is indefinite.
  bool enter(Index i, bool only_if_independent) {
    const Index size = length(basis_);
    work_.resize(size);
    for (Index k = 0; k < size; ++k) {
      work_[k] = centred(i, basis_[k]) + scale_ * (group(i) == group(basis_[k]));
    }
    factor_.forward(work_);
    const double rest = centred(i, i) + scale_ - dot(work_, work_);
    if (!(rest > -1e-3 * scale_)) return false;
    if (only_if_independent && rest < kIndependent * scale_) return true;
    const double pivot = std::sqrt(std::max(rest, 0.0) + kRidge * scale_);
    factor_.append(work_, pivot);
    for (Index g = 0; g < kMostGroups; ++g) {
      ones_[g].push_back(((g == group(i)) - dot(work_, ones_[g])) / pivot);
    }
    slopes_.push_back((gradient_[i] - dot(work_, slopes_)) / pivot);
    basis_.push_back(i);
    in_basis_[i] = true;
    ++members_[group(i)];
    return true;
  }

  void leave(Index k) {
    factor_.remove(k, {ones_[0], ones_[1], slopes_});
    for (std::vector<double>& ones : ones_) ones.pop_back();
    --members_[group(basis_[k])];
    slopes_.pop_back();
    in_basis_[basis_[k]] = false;
    basis_.erase(basis_.begin() + k);
  }

  // Goes towards the optimum over the basis. Returns false if a variable met a bound and left.
  bool newton_step() {
    const Index size = length(basis_);
    if (std::ranges::max(members_) == 1) return true;
    // The step is M^-1 (level - g), where each group's level makes its part sum to zero.
    const Levels levels = newton_levels();
    const auto excess = [&](Index k) {
      return levels[0] * ones_[0][k] + levels[1] * ones_[1][k] - slopes_[k];
    };
    work_.resize(size);
    for (Index k = 0; k < size; ++k) work_[k] = excess(k);
    factor_.backward(work_);
    keep_sums();

    double share = 1;
    Index blocked = -1;
    for (Index k = 0; k < size; ++k) {
      const Variable& variable = variables_[basis_[k]];
      const double room = (work_[k] > 0 ? variable.upper : variable.lower) - variable.value;
      if (work_[k] != 0 && room / work_[k] < share) share = room / work_[k], blocked = k;
    }
    for (Index k = 0; k < size; ++k) {
      Variable& variable = variables_[basis_[k]];
      const double before = variable.value;
      variable.move(work_[k] * (k == blocked ? kInfinity : share));
      unapplied_[basis_[k]] += variable.value - before;
      slopes_[k] += share * excess(k);
    }
    if (blocked >= 0) leave(blocked);
    return blocked < 0;
  }

  // The least squares fit of the slopes by the groups that have members in the basis.
  Levels newton_levels() const {
    const auto& [a, b] = ones_;
    const double aa = members_[0] ? dot(a, a) : 1, bb = members_[1] ? dot(b, b) : 1;
    const double ab = members_[0] && members_[1] ? dot(a, b) : 0;
    const double on_a = members_[0] ? dot(a, slopes_) : 0, on_b = members_[1] ? dot(b, slopes_) : 0;
    const double second = (on_b - ab / aa * on_a) / (bb - ab / aa * ab);
    return {(on_a - ab * second) / aa, second};
  }

  // Takes the rounding in each group's sum off the largest entry of its step.
  void keep_sums() {
    Levels sums{};
    std::array<double*, kMostGroups> largest{};
    for (Index k = 0; k < length(work_); ++k) {
      const Index g = group(basis_[k]);
      sums[g] += work_[k];
      if (!largest[g] || std::abs(work_[k]) > std::abs(*largest[g])) largest[g] = &work_[k];
    }
    for (Index g = 0; g < kMostGroups; ++g) {
      if (largest[g]) *largest[g] -= sums[g];
    }
  }

  // Brings the gradient up to date, and tells whether the objective fell.
  bool apply_moves() {
    const auto slope = [&] { return vector_.dot(unapplied_.data(), gradient_.data(), count_); };
    const double before = slope();
    for (Index i = 0; i < count_; ++i) {
      if (unapplied_[i] != 0) vector_.axpy(unapplied_[i], kernel_[i], gradient_.data(), count_);
    }
    const bool has_descended = before + slope() < 0;
    std::ranges::fill(unapplied_, 0);

    // Keeping the basis near a gradient of zero spares the Newton step a cancellation.
    Levels levels{};
    for (Index k = length(basis_); k-- > 0;) levels[group(basis_[k])] = gradient_[basis_[k]];
    for (Index i = 0; i < count_; ++i) gradient_[i] -= levels[group(i)];
    for (Index k = 0; k < length(basis_); ++k) slopes_[k] = gradient_[basis_[k]];
    factor_.forward(slopes_);
    return has_descended;
  }

  double gap() const {
    Bracket brackets[kMostGroups];
    for (Index i = 0; i < count_; ++i) brackets[group(i)].cover(variables_[i], gradient_[i]);
    return std::max(brackets[0].gap(), brackets[1].gap());
  }

  bool enter_violators(Index most, double tolerance) {
    std::vector<std::pair<double, Index>> violators;
    for (Index i = 0; i < count_; ++i) {
      const bool can_move = gradient_[i] < 0 ? variables_[i].can_rise() : variables_[i].can_fall();
      if (!in_basis_[i] && can_move && std::abs(gradient_[i]) > tolerance / 4) {
        violators.emplace_back(-std::abs(gradient_[i]), i);
      }
    }
    const Index count = std::min(most, length(violators));
    std::ranges::partial_sort(violators, violators.begin() + count);
    for (Index k = 0; k < count; ++k) {
      if (!enter(violators[k].second, /*only_if_independent=*/false)) return false;
    }
    return true;
  }

  double dot(std::span<const double> a, std::span<const double> b) const {
    return vector_.dot(a.data(), b.data(), length(a));
  }

  const simd::Columns& vector_ = simd::routines().columns;
  const std::span<Variable> variables_;
  const Block<double>& kernel_;
  const std::span<double> gradient_;
  const Index count_ = length(variables_);
  double scale_ = 0;
  int failures_ = 0;

  Cholesky factor_{count_};
  std::vector<Index> basis_;
  std::vector<bool> in_basis_;
  std::array<Index, kMostGroups> members_{};           // of each group, in the basis
  std::array<std::vector<double>, kMostGroups> ones_;  // R'^-1 times each group's indicator
  std::vector<double> slopes_;                         // R'^-1 g
  std::vector<double> unapplied_;  // the moves that the gradient does not show yet
  std::vector<double> work_;
};

}  // namespace

Descent active_set(const Subproblem<double>& problem, double tolerance, std::int64_t most_steps,
                   ThreadPool& pool) {
  return ActiveSet(problem).run(tolerance, most_steps, pool);
}

}  // namespace widemargin
