#pragma once

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "neighbors/queries.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

// Dense references so few that a query is measured against all of them at once, in float64.
// That rounds differently from a `Point`, so the choice follows from the references alone.
class FewReferences {
 public:
  static bool suits(const Search& search) {
    const auto& [references, queries, metric] = search;
    return metric == Metric::euclidean && !references.sparse() && references.height <= kMost;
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

  // Calls visit(query, its distance to each reference).
  template <class Visit>
  void measure(const Matrix& queries, Team& team, Visit visit) const {
    const Index size = 1 + (1 << 16) / (width_ + kStrip);
    team.for_each(ceil_div(queries.height, size), [&](Index piece) {
      const Index first = piece * size, count = std::min(size, queries.height - first);
      const Buffer<double> point(width_);
      double values[kMost];
      for (Index query = first; query < first + count; ++query) {
        queries.widen(query, point.data());
        for (Size row = 0; row < height_; row += kStrip) {
          simd::routines().columns.measure_strip(&strips_[row * width_], point.data(), width_,
                                                 values + row);
        }
        for (double& value : std::span(values, height_)) value = std::sqrt(value);
        visit(query, std::span<const double>(values, height_));
      }
      team.advance(static_cast<double>(count) / queries.height);
    });
  }

 private:
  static constexpr Index kStrip = simd::kPointStrip, kMost = 2 * kStrip;

  const Index height_, width_;
  const Buffer<double> strips_;
};

}  // namespace widemargin
