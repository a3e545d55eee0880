// Linear SVMs by dual coordinate descent (Hsieh et al., ICML 2008; Ho and Lin, JMLR 13, 2012):
//
//   minimise  |w|^2 / 2 + sum of c_i loss(y_i - w.x_i)
//
// The loss is the residual's excess, or its square: on the side of the label for a class, and
// beyond epsilon on either side for a value. The dual has w = sum of b_i x_i.
//
// One-against-rest problems are solved side by side, one in each lane of a vector. A feature's
// weights share a cache line, so a pass over the rows costs eight problems little more than one.
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "gram/matrix.hpp"

namespace widemargin::linear {

struct Problems {
  Matrix rows;  // sparse
  double bias;  // a further feature of every row
  std::span<const double> labels;
  std::span<const double> costs;  // for each row: 0 leaves it out
  // One for each problem: the label of its positive rows, and a factor on their cost.
  // Both are empty for regression, which is one problem.
  std::span<const double> positives, positive_factors;
  bool is_squared;
  double epsilon;

  Index count() const { return positives.empty() ? 1 : static_cast<Index>(positives.size()); }
};

struct Stopping {
  double tolerance;  // on the duality gap, as a share of the objective
  Index most_epochs;
  std::uint64_t seed;
};

// Each span has an entry for each problem. The weights are [feature, then the bias][problem].
struct Results {
  std::span<double> weights, gaps;
  std::span<Index> epochs;
};

// The number of dual variables, with their padding.
Size dual_size(Index height, Index problems);

// `duals` are zeros, or what an earlier call with no greater costs has left in them.
void descend(const Problems& problems, const Stopping& stopping, std::span<double> duals,
             const Results& out, ThreadPool& pool);

}  // namespace widemargin::linear
