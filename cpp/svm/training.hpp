// Fits many machines to one set of rows, with one cache of base values behind them all.
#pragma once

#include <span>
#include <vector>

#include "svm/path.hpp"
#include "svm/voting.hpp"

namespace widemargin {

struct Fit {
  Machine machine;
  Status status = Status::converged;  // the worst among the pairs
  std::vector<double> gaps;           // for each pair
  std::vector<std::int64_t> steps;
  double seconds = 0;  // of one thread

  // decisions[i][c] is the decision value of held-out row i between its own class and class c,
  // positive where its own is favoured. With one class, it is the machine's value.
  std::vector<double> decisions;
  std::vector<Vote> votes;  // for each held-out row, if the path asks for votes
};

// One fit for each C of each path, in order.
std::vector<Fit> train(const TrainingSet& data, std::span<const Path> paths, Size budget_bytes,
                       ThreadPool& pool);

}  // namespace widemargin
