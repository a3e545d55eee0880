// Exact nearest neighbours: those that float64 differences give, with ties going to the lower row.
//
// Fast float32 distances only filter. A row is dropped when a proven error bound shows that k
// others are nearer, and the rows that remain are measured in float64.
#pragma once

#include "base/team.hpp"
#include "gram/matrix.hpp"

namespace widemargin {

// For each query, `k` references from the nearest on.
struct Neighbors {
  Index k;
  std::int64_t* rows;
  double* squared_distances;
};

void find_nearest(const Matrix& references, const Matrix& queries, const Neighbors& out,
                  Team& team);

}  // namespace widemargin
