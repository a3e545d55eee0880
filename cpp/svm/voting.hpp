// One-against-one voting.
#pragma once

#include <span>

#include "kernels/expansion.hpp"

namespace widemargin {

// The class that wins most pairs, with ties going to the lower one.
struct Vote {
  Index winner;
  // The winner's worst decision value, which is positive if it won all of its pairs.
  double margin;
};

// The decision functions of all class pairs. Each support vector lists its pairs in rising order.
struct Ballot {
  const Expansion& pairs;
  // Where each class's support vectors start, and where the last one's end.
  std::span<const Index> class_starts;

  Index class_count() const { return length(class_starts) - 1; }
};

// Works in float32, and repeats in float64 the queries whose winner its rounding could change.
// `out` has a place for each row of their matrix. For `progress`, see `Expansion`.
void vote(const Ballot& ballot, const Queries& queries, Case which, std::span<Vote> out,
          ThreadPool& pool, double progress);

}  // namespace widemargin
