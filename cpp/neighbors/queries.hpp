// Exact neighbours: those that float64 differences give, with ties going to the lower row.
#pragma once

#include <vector>

#include "gram/gram.hpp"

namespace widemargin {

struct Lookup {
  Gram& references;
  Matrix queries;
  Quantity distance;  // squared Euclidean, Manhattan or Chebyshev
};

// For each query, `k` references from the nearest on.
struct Neighbors {
  Index k;
  std::int64_t* rows;
  double* distances;
};

void find_nearest(const Lookup& lookup, const Neighbors& out, ThreadPool& pool);

struct Neighbor {
  Index row;
  double distance;
};

// For each query, the references no further than `radius`, in their own order.
std::vector<std::vector<Neighbor>> find_within(const Lookup& lookup, double radius,
                                               ThreadPool& pool);

}  // namespace widemargin
