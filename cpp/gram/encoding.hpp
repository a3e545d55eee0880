#pragma once

#include <vector>

#include "base/team.hpp"
#include "gram/matrix.hpp"

namespace widemargin {

// How a set of rows is written for the distance routines.
//
// Distances ignore a shift, so each column is measured from an origin of its own. The columns of
// the core go through one vector routine. Those of the remainder are mostly at their origin, and
// go through a sparse product. Constant columns are in neither.
struct Encoding {
  enum class Format { bits, small, bytes, floats, doubles };

  Format format = Format::doubles;
  std::vector<Index> core;
  std::vector<Index> remainder;
  std::vector<double> origin;  // empty when sparse rows are taken as they are

  // In the integer formats, a core value is origin + step * level.
  double step = 1;
  // No row lies further than this from the point that its levels describe.
  double displacement = 0;
  // Whether float64 distances from it are as good as the input's own precision allows.
  bool is_precise = true;
  // The estimated cycles for one distance.
  double cost = 0;

  bool is_integer() const { return format < Format::floats; }
};

// The cheapest encoding whose squared distances are typically within `tolerance`.
// A tolerance of 0 asks for a precise one.
Encoding choose_encoding(const Rows& rows, double tolerance, Team& team);

}  // namespace widemargin
