// One class pair's fits along rising values of C.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "svm/formulations.hpp"
#include "svm/machine.hpp"

namespace widemargin {

struct TrainingSet {
  Gram& gram;
  std::span<const Index> classes;   // -1 for a row that no fit uses
  Index class_count;                // 1 for regression and novelty detection
  std::span<const double> targets;  // for regression
};

// Fits that differ only in C. Each starts from the one before, where that is sound.
struct Path {
  Kernel kernel;
  Formulation formulation;
  std::vector<double> costs;  // rising
  double nu, epsilon;
  double tolerance;
  std::int64_t most_steps;          // for each pair and C; negative for the default
  bool certifies;                   // see `Stopping`
  bool is_convex;                   // whether the kernel is positive definite
  std::span<const double> weights;  // for each row: 0 leaves it out
  std::span<const Index> held_out;  // distinct rows to predict
  bool votes;                       // whether their classes are wanted
  std::optional<Sparse> start;      // coefficients to start from, as [pair][row]
  bool follows = false;             // whether it starts from the first path's first fit instead
};

// Rows, each with its coefficient.
using Support = std::vector<std::pair<Index, double>>;

// One pair's decision function, over the solver's kernel.
struct PairFit {
  Support support;
  double intercept = 0;
  Solution solution{Status::converged, 0, 0, {}};
  double seconds = 0;
};

// Takes a C's number, its fit, and the row and decision value at each position of the kernel
// matrix. A solver has those for nothing, held-out rows included, since it updates Kb everywhere.
using PairVisitor =
    std::function<void(Index, PairFit, std::span<const Index>, std::span<const double>)>;

// A pair's kernel matrix. The true kernel exceeds it by offset(i) + offset(j).
struct PairMatrix {
  Pair pair;
  KernelMatrix& values;
  std::span<const double> squared_norms;  // empty but for the centred linear kernel

  double offset(Index row) const { return squared_norms.empty() ? 0 : squared_norms[row] / 2; }
};

// `start` is in rising order of rows.
void solve_path(const TrainingSet& data, const Path& path, const Support& start,
                const PairMatrix& matrix, ThreadPool& pool, const PairVisitor& visit);

// The same for a plain C-SVC whose two classes are so small that setting up a `Solver` would take
// longer than the steps. Returns false for any other, or if anything goes amiss.
bool solve_tiny(const Path& path, const GramKernel& kernel, const BlockCache& cache, Pair pair,
                ThreadPool& pool, const PairVisitor& visit);

}  // namespace widemargin
