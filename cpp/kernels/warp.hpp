// Rows to the points of a learnt distance: each column passes through its own increasing,
// piecewise-linear function, and the results may then be mixed.
#pragma once

#include "base/thread_pool.hpp"
#include "base/types.hpp"

namespace widemargin {

struct Warp {
  Index width, bins;
  // A cell x is first drawn in, to range * asinh(z / range), where z = (x - centre) / spread is
  // held within `farthest` of 0.
  const double *centres, *spreads;
  double range, farthest;
  const double* edges;   // [column][bins + 1]; a column with fewer bins repeats its last edge
  const double* rises;   // [column][bins]
  double reach;          // how many outer bins a function goes on for, past its edges
  const double* mixing;  // [column][column], or null
};

// A row's point depends on no other row.
void warp_rows(const Warp& warp, const double* x, Index height, double* out, ThreadPool& pool);

}  // namespace widemargin
