#include "kernels/warp.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

constexpr Index kRowsAtOnce = 256;

double warped(const Warp& warp, Index column, double x) {
  const double z = (x - warp.centres[column]) / warp.spreads[column];
  const double value =
      warp.range * std::asinh(std::clamp(z, -warp.farthest, warp.farthest) / warp.range);
  const double* edges = warp.edges + Size{column} * (warp.bins + 1);
  const double* rises = warp.rises + Size{column} * warp.bins;
  double below = 0;
  Index bin = 0;
  for (; bin + 1 < warp.bins && edges[bin + 1] < std::min(value, edges[bin + 2]); ++bin) {
    below += rises[bin];
  }
  const double width = edges[bin + 1] - edges[bin];
  const double fraction = (value - edges[bin]) / (width != 0 ? width : 1);
  return below + std::clamp(fraction, -warp.reach, 1 + warp.reach) * rises[bin];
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
  std::vector<double> at_centres(width), origin(width);
  for (Index c = 0; c < width; ++c) {
    add(c, at_centres[c] = warped(warp, c, warp.centres[c]), origin.data());
  }
  pool.for_ranges(height, kRowsAtOnce, [&](Index first, Index end) {
    for (Size i = first; i < end; ++i) {
      std::ranges::copy(origin, out + i * width);
      for (Index c = 0; c < width; ++c) {
        const double cell = x[i * width + c];
        if (cell != warp.centres[c]) add(c, warped(warp, c, cell) - at_centres[c], out + i * width);
      }
    }
  });
}

}  // namespace widemargin
