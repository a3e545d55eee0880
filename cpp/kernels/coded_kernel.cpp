#include "kernels/coded_kernel.hpp"

#include <algorithm>
#include <cmath>

namespace widemargin {

void RowBounds::cover(const RowBounds& other) {
  extent.radius = std::max(extent.radius, other.extent.radius);
  extent.residual = std::max(extent.residual, other.extent.residual);
  squared_norm = std::max(squared_norm, other.squared_norm);
  least_squared_norm = std::min(least_squared_norm, other.least_squared_norm);
}

KernelScale CodedKernel::scale(const RowBounds& some, const RowBounds& others, double base_roundoff,
                               double roundoff, Case which) const {
  const bool is_worst = which == Case::worst;
  Error error = coding_->error(some.extent, base_roundoff, which);
  double size = some.extent.radius + others.extent.radius + error.shift;
  if (coding_->quantity() == Quantity::sqeuclidean) size *= size;
  if (is_on_dot()) {
    const double norms = some.squared_norm + others.squared_norm;
    if (holds_distances()) {
      const double of_distance =
          error.absolute + error.relative * size + 2 * error.shift * std::sqrt(size);
      error = {.absolute = of_distance / 2 + (is_worst ? 2 : 0.5) * roundoff * norms};
    }
    size =
        norms_.empty() ? size / 2 : std::sqrt(some.squared_norm) * std::sqrt(others.squared_norm);
  }
  size += error.absolute;

  const auto [magnitude, slope, log_slope, decays] =
      kernel_.sensitivity({size, std::min(some.least_squared_norm, others.least_squared_norm)});
  // The function rounds its argument, and then its result. As (r f')^2 = f' * r^2 f', a shift of
  // the root r moves f by at most 2 sqrt(slope * log_slope) times as much.
  const double rounded = log_slope * (error.relative + is_worst * 3 * roundoff);
  const double shifted = 2 * error.shift * std::sqrt(slope * log_slope) + underflow(roundoff);
  const double fixed = rounded + shifted + magnitude * (is_worst ? 8 : 1) * roundoff;
  const double moved = slope * error.absolute;
  // Up to 0.1, exp(t) - 1 is below 1.1 t.
  if (decays && moved < 0.1) return {size, magnitude, fixed, 1.1 * moved, 2 * rounded + shifted};
  return {size, magnitude, fixed + moved, 0};
}

GramKernel GramKernel::of(Gram& gram, const Kernel& kernel, ThreadPool& pool, bool is_centred) {
  EXPECTS(!is_centred || kernel.is_linear());
  const Quantity quantity = is_centred ? Quantity::sqeuclidean : kernel.quantity();
  const auto norms = quantity == Quantity::dot ? gram.squared_norms(pool) : std::span<double>();
  return {{kernel, gram.fast(quantity, pool), norms},
          {kernel, gram.precise(quantity, pool), norms},
          {kernel, gram.exact(quantity, pool), norms}};
}

}  // namespace widemargin
