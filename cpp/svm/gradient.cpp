#include "svm/gradient.hpp"

#include <algorithm>
#include <cmath>

namespace widemargin {
namespace {

// Rounding errors add like a random walk. The worst row lies a few deviations out.
constexpr double kDeviations = 4;
// The share of the tolerance that the error at each end of a certified gap may take.
constexpr double kCheckShare = 0.2;

// The variables' values, summed at each position.
struct Terms {
  std::vector<Index> positions;
  std::vector<double> weights;
  double sizes = 0, squares = 0;

  explicit Terms(std::span<const Variable> variables) {
    const Index most = std::ranges::count_if(variables, &Variable::value);
    positions.reserve(most);
    weights.reserve(most);
    for (const Variable& variable : variables) {
      if (variable.value == 0) continue;
      if (positions.empty() || positions.back() != variable.position) {
        positions.push_back(variable.position);
        weights.push_back(0);
      }
      weights.back() += variable.value;
      sizes += std::abs(variable.value);
      squares += variable.value * variable.value;
    }
  }
};

}  // namespace

// The error of the terms themselves, and of adding each to a float64 sum.
double Gradient::error_of(double moved, Index terms, double of_each) const {
  const double sums = (terms + 2.0) * kRoundoff<double> * matrix_.scale().magnitude;
  return moved == 0 ? 0 : moved * of_each + std::max(moved, moved_) * sums;
}

double Gradient::error(const Dual& dual) const {
  if (float32_moves_ == 0) return error_;
  double net = 0, mass = 0;
  for (const double move : in_float32_) net += std::abs(move);
  for (const Variable& variable : dual.variables) mass = std::max(mass, masses_[variable.position]);
  const double in_groups = (kernels::kGroup + 2) * kRoundoff<float> * matrix_.scale().magnitude;
  return error_ + std::min(net * matrix_.worst_error<float>() + float32_moves_ * in_groups,
                           matrix_.weighted_error(float32_moves_, mass));
}

double Gradient::drift() const {
  return squared_moves_ == 0 ? 0
                             : kDeviations * matrix_.scale().error() * std::sqrt(squared_moves_);
}

double Gradient::refreshed_error(const Dual& dual) const {
  const Terms terms(dual.variables);
  const KernelMatrix::Check check = matrix_.check_within(kCheckShare * tolerance_ / terms.sizes);
  const double proven = error_of(terms.sizes, length(terms.positions), check.error);
  const double useful = kCheckShare * tolerance_;
  if (proven <= useful) return proven;
  double squares = 0;
  for (Index k = 0; k < length(terms.positions); ++k) {
    squares += std::pow(terms.weights[k] * matrix_.typical_exact_error(terms.positions[k]), 2);
  }
  return std::min(proven, std::max(useful, std::sqrt(squares)));
}

bool Gradient::outgrows_coding(const Dual& dual) {
  if (matrix_.is_exact()) return false;
  const double spread = std::sqrt(Terms(dual.variables).squares);
  if (kDeviations * matrix_.typical_float64_error() * spread <= kCheckShare * tolerance_)
    return false;
  matrix_.make_exact();
  return true;
}

void Gradient::recompute(const Dual& dual, bool in_float64) {
  if (in_float64) outgrows_coding(dual);
  for (auto* values : {&expansion_, &masses_, &in_float32_}) std::ranges::fill(*values, 0);
  error_ = moved_ = float32_moves_ = squared_moves_ = 0;
  add(dual.variables, in_float64);
}

void Gradient::refresh(const Dual& dual, std::span<const Index> positions) {
  const Terms terms(dual.variables);
  matrix_.evaluate(matrix_.check_within(kCheckShare * tolerance_ / terms.sizes), terms.positions,
                   terms.weights, positions, expansion_);
}

void Gradient::add(std::span<const Variable> changes, bool in_float64) {
  const Terms terms(changes);
  if (terms.positions.empty()) return;
  moved_ += terms.sizes;
  const Index count = length(terms.positions);
  error_ += error_of(terms.sizes, count, in_float64 ? matrix_.worst_error<double>() : 0);
  if (in_float64) {
    return matrix_.accumulate<double>(terms.positions, terms.weights, expansion_, masses_);
  }
  matrix_.accumulate<float>(terms.positions, terms.weights, expansion_, masses_);
  float32_moves_ += terms.sizes;
  squared_moves_ += terms.squares;
  for (Index k = 0; k < count; ++k) in_float32_[terms.positions[k]] += terms.weights[k];
}

void Gradient::scale(double ratio) {
  for (auto* values : {&expansion_, &masses_, &in_float32_}) {
    for (double& value : *values) value *= ratio;
  }
  moved_ *= ratio;
  float32_moves_ *= ratio;
  error_ = error_ * ratio + 2 * kRoundoff<double> * moved_ * matrix_.scale().magnitude;
  squared_moves_ *= ratio * ratio;
}

}  // namespace widemargin
