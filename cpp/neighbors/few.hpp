#pragma once

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "neighbors/queries.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

// Dense references so few that a query is measured against all of them at once, in float64.
class FewReferences {
 public:
  static bool suits(const Search& search) {
    const auto& [references, queries, metric] = search;
    return metric == Metric::euclidean && !references.sparse() && references.height <= kMost &&
           queries.height > references.height;
  }

  explicit FewReferences(const Matrix& references)
      : height_(references.height),
        width_(references.width),
        strips_(Size{ceil_div(height_, kStrip)} * kStrip * width_, 0) {
    const Buffer<double> values(width_);
    for (Index row = 0; row < height_; ++row) {
      references.widen(row, values.data());
      double* const column = &strips_[Size{row - row % kStrip} * width_ + row % kStrip];
      for (Size c = 0; c < width_; ++c) column[c * kStrip] = values[c];
    }
  }

  void find_nearest(const Matrix& queries, const Neighbors& out, Team& team) const {
    const Index size = 1 + (1 << 16) / (width_ + kStrip);
    team.for_each(ceil_div(queries.height, size), [&](Index piece) {
      const Index first = piece * size, count = std::min(size, queries.height - first);
      const Buffer<double> point(width_);
      for (Size query = first; query < first + count; ++query) {
        queries.widen(query, point.data());
        rank(point.data(), {out.k, out.rows + query * out.k, out.distances + query * out.k});
      }
      team.advance(static_cast<double>(count) / queries.height);
    });
  }

 private:
  static constexpr Index kStrip = simd::kPointStrip, kMost = 2 * kStrip;

  void rank(const double* point, const Neighbors& out) const {
    double squares[kMost];
    for (Size first = 0; first < height_; first += kStrip) {
      simd::routines().columns.measure_strip(&strips_[first * width_], point, width_,
                                             squares + first);
    }
    const auto [k, rows, nearest] = out;
    for (Index row = 0; row < height_; ++row) {
      if (row >= k && squares[row] >= nearest[k - 1]) continue;
      Index place = std::min(row, k - 1);
      for (; place > 0 && nearest[place - 1] > squares[row]; --place) {
        nearest[place] = nearest[place - 1];
        rows[place] = rows[place - 1];
      }
      nearest[place] = squares[row];
      rows[place] = row;
    }
    for (double& square : std::span(nearest, k)) square = std::sqrt(square);
  }

  const Index height_, width_;
  const Buffer<double> strips_;
};

}  // namespace widemargin
