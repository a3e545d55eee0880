// Exact neighbours: those that float64 differences give, with ties going to the lower row.
#pragma once

#include <vector>

#include "base/team.hpp"
#include "gram/matrix.hpp"

namespace widemargin {

struct Search {
  Matrix references, queries;
  Metric metric;
};

// For each query, `k` references from the nearest on.
struct Neighbors {
  Index k;
  std::int64_t* rows;
  double* distances;
};

void find_nearest(const Search& search, const Neighbors& out, Team& team);

struct Neighbor {
  Index row;
  double distance;
};

// For each query, the references no further than `radius`, in their own order.
std::vector<std::vector<Neighbor>> find_within(const Search& search, double radius, Team& team);

}  // namespace widemargin
