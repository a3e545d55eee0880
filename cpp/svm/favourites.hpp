// A class that wins all of its own pairs wins the vote, whatever the other pairs say. So a query's
// likely winner is tried first, on its own pairs alone, which need a fraction of the support
// vectors. If it loses, the class that beat it most is tried next.
#pragma once

#include <span>
#include <vector>

#include "svm/voting.hpp"

namespace widemargin {

// Writes the votes that this settles, and returns the rows of the other queries: all of them,
// where it would not pay.
std::vector<Index> try_favourites(const Ballot& ballot, const Queries& queries, Case which,
                                  std::span<Vote> out, ThreadPool& pool, double progress);

}  // namespace widemargin
