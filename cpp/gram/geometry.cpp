#include "gram/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gram/coded_space.hpp"
#include "gram/table_space.hpp"

namespace widemargin {
namespace {

constexpr double kRounding = 0x1p-24;
// The error in an RBF kernel's exponent beyond which float32 dot products would only send the
// solver back to float64. Empirical.
constexpr double kExponentTolerance = 8e-6;

}  // namespace

Geometry::Geometry(const Rows& rows, std::span<const Kernel> kernels, Team& team)
    : rows_(rows), team_(team), halves_(rows.height()) {
  double steepest = std::numeric_limits<double>::min();
  bool needs_norms = false;
  for (const Kernel& kernel : kernels) {
    if (kernel.kind == KernelKind::rbf) {
      steepest = std::max(steepest, kernel.gamma);
    } else if (kernel.kind == KernelKind::precomputed) {
      is_table_ = true;
    } else {
      needs_norms = true;
    }
  }
  tolerance_ = kExponentTolerance / steepest;
  if (!needs_norms) return;
  constexpr Index kSlice = 2048;
  team.for_each(ceil_div(rows.height(), kSlice), [&](Index slice) {
    for (Index i = slice * kSlice; i < std::min(rows.height(), (slice + 1) * kSlice); ++i) {
      halves_[i] = rows[i].matrix.squared_norm(rows[i].row) / 2;
    }
  });
}

std::shared_ptr<const Space> Geometry::build(double tolerance) const {
  if (is_table_) return std::make_shared<TableSpace>(rows_[0].matrix);
  return std::make_shared<CodedSpace>(rows_, choose_encoding(rows_, tolerance, team_), team_);
}

const Quality& Geometry::quality() {
  std::call_once(fast_built_, [this] {
    fast_ = build(tolerance_);
    quality_ = fast_->quality();
  });
  return quality_;
}

template <>
const Space& Geometry::space<float>() {
  quality();
  return *fast_;
}

template <>
const Space& Geometry::space<double>() {
  std::call_once(precise_built_, [this] { precise_ = quality().is_precise ? fast_ : build(0); });
  return *precise_;
}

Extent Geometry::extent(Index row) { return {halves_[row], space<float>().reach(row)}; }

KernelScale Geometry::scale(const Kernel& kernel, const Extent& a, const Extent& b) {
  const double error = quality().error, reach = std::max(a.reach, b.reach);
  // The argument gamma x.y + coef0 of the polynomial and sigmoid kernels.
  const double argument = kernel.gamma * (a.half + b.half) + std::abs(kernel.coef0);
  const double argument_error = kernel.gamma * error / 2 + kRounding * argument;
  switch (kernel.kind) {
    case KernelKind::linear:
      return {reach / 2, (kRounding * reach / 2 + error) / 2};
    case KernelKind::polynomial: {
      const double slope = kernel.degree * std::pow(argument, std::max(kernel.degree - 1, 0));
      return {std::pow(argument, kernel.degree), slope * argument_error};
    }
    case KernelKind::rbf:
      return {std::isfinite(reach) ? 1 : reach, kRounding + kernel.gamma * error};
    case KernelKind::sigmoid:
      return {std::isfinite(argument) ? std::min(argument, 1.0) : argument, argument_error};
    case KernelKind::precomputed:
      break;
  }
  return {reach, kRounding * reach};
}

}  // namespace widemargin
