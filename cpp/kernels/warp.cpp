#include "kernels/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

constexpr Index kRowsAtOnce = 256;

// `below` has the height of the column's function at the start of each bin.
double warped(const Warp& warp, Index column, const double* below, bool is_delicate, double x) {
  const double z = (x - warp.centres[column]) / warp.spreads[column];
  const double size = std::min(std::abs(z), warp.farthest) / warp.range;
  const double drawn = is_delicate ? std::asinh(size) : std::log(size + std::sqrt(size * size + 1));
  const double value = std::copysign(warp.range * drawn, z);
  const double* edges = warp.edges + Size{column} * (warp.bins + 1);
  Index bin = 0;
  for (Index count = warp.bins; count > 1; count -= count / 2) {
    const Index middle = bin + count / 2;
    bin += count / 2 * (edges[middle] < std::min(value, edges[middle + 1]));
  }
  const double width = edges[bin + 1] - edges[bin];
  const double fraction = (value - edges[bin]) / (width != 0 ? width : 1);
  const Size at = Size{column} * warp.bins + bin;
  return below[at] + std::min(std::max(fraction, -warp.reach), 1 + warp.reach) * warp.rises[at];
}

}  // namespace

// Most cells of an indicator lie at its centre, so a point is written as its difference from the
// point of all the centres.
void warp_rows(const Warp& warp, const double* x, Index height, double* out, ThreadPool& pool) {
  const auto add_scaled = simd::arithmetic<double>().add_scaled;
  const Size width = warp.width;
  const auto add = [&](Index column, double value, double* point) {
    if (!warp.mixing) return void(point[column] += value);
    add_scaled(value, warp.mixing + column * width, point, warp.width);
  };
  std::vector<double> at_centres(width), origin(width), below(width * warp.bins);
  // Some stored edges lie one rounding apart, where no quicker formula can stand in for asinh.
  const auto are_close = [](double a, double b) { return a < b && b < a + 1e-6; };
  const double* const last = warp.edges + width * (warp.bins + 1);
  const bool is_delicate = std::adjacent_find(warp.edges, last, are_close) != last;
  for (Index c = 0; c < width; ++c) {
    const double* const rises = warp.rises + c * Size{warp.bins};
    std::exclusive_scan(rises, rises + warp.bins, &below[c * Size{warp.bins}], 0.0);
    add(c, at_centres[c] = warped(warp, c, below.data(), is_delicate, warp.centres[c]),
        origin.data());
  }
  pool.for_ranges(height, kRowsAtOnce, [&](Index first, Index end) {
    for (Size i = first; i < end; ++i) {
      std::ranges::copy(origin, out + i * width);
      for (Index c = 0; c < width; ++c) {
        const double cell = x[i * width + c];
        if (cell != warp.centres[c])
          add(c, warped(warp, c, below.data(), is_delicate, cell) - at_centres[c], out + i * width);
      }
    }
  });
}

}  // namespace widemargin
