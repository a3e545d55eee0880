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

// Works in float32, and repeats in float64 the queries whose winner its rounding could change.
void vote(const Expansion& expansion, Index class_count, const Queries& queries, Case which,
          std::span<Vote> out, ThreadPool& pool, double progress);

}  // namespace widemargin
