#include "svm/favourites.hpp"

#include <algorithm>
#include <cmath>

#include "svm/machine.hpp"

namespace widemargin {
namespace {

// All empirical. The first guess is right for about three queries in four, and the second for
// nearly all of the rest.
constexpr Index kAttempts = 3, kSampleVectors = 32;
constexpr double kMeanAttempts = 1.4;
// In cycles: a kernel function, a term of a sum, a function's share of a vote, and a search.
constexpr double kKernelCycles = 1, kTermCycles = 0.4, kFunctionCycles = 15, kSearchCycles = 50;

bool pays(const Ballot& ballot, double queries) {
  const Coefficients& all = ballot.pairs.coefficients();
  const double classes = ballot.class_count(), vectors = length(all.support);
  const double terms = all.values.size(), favoured = std::min(queries, classes);
  const double value = ballot.pairs.kernel().fast.coding().cost() + kKernelCycles;
  const auto sums = [](double some_terms, double functions) {
    return some_terms * kTermCycles + functions * kFunctionCycles;
  };
  // Each class's queries are padded, and its pairs have to be picked out.
  const double attempt = (queries + favoured * kPadding / 2) * (terms + vectors) / classes * value +
                         queries * sums(2 * terms / classes, classes) +
                         favoured * vectors * kSearchCycles;
  const double guess =
      (queries + 4 * kPadding) * std::min(vectors, classes * kSampleVectors) * value;
  return guess + kMeanAttempts * attempt <
         queries * (vectors * value + sums(terms, ballot.pairs.size()));
}

// Function c is greatest where the mean of some of class c's vectors is nearest, in the kernel's
// own space: it is the mean of K(s, x), less half the mean of K(s, s').
Machine centroids(const Ballot& ballot) {
  Machine machine;
  const Block<float> values(kSampleVectors, kSampleVectors);
  for (Index c = 0; c < ballot.class_count(); ++c) {
    const Index first = ballot.class_starts[c], size = ballot.class_starts[c + 1] - first;
    const Index count = std::min(size, kSampleVectors);
    machine.intercepts.push_back(count > 0 ? 0 : -kInfinity);
    if (count == 0) continue;
    for (Index k = 0; k < count; ++k) {
      machine.support.push_back(
          ballot.pairs.coefficients().support[first + Size{k} * size / count]);
      machine.starts.push_back(length(machine.support));
      machine.pairs.push_back(c);
      machine.coef.push_back(1.0 / count);
    }
    const auto sample = std::span(machine.support).last(count);
    KernelPanel<float>(ballot.pairs.kernel().fast, sample).values(sample, values.rows());
    for (Index k = 0; k < count; ++k) {
      machine.intercepts[c] -= std::reduce(values[k], values[k] + count, 0.0) / (2 * count * count);
    }
  }
  return machine;
}

// Function c is the favourite's decision value against class c, and infinite against itself.
Machine own_pairs(const Ballot& ballot, Index favourite) {
  const Coefficients& all = ballot.pairs.coefficients();
  const Index classes = ballot.class_count();
  const auto sign = [&](Index rival) { return favourite < rival ? 1.0 : -1.0; };
  const auto pair = [&](Index rival) { return pair_number(favourite, rival, classes); };
  Machine machine;
  const auto take = [&](Index s, Index rival) {
    const auto first = all.functions.begin() + all.starts[s];
    const auto end = all.functions.begin() + all.starts[s + 1];
    const auto found = std::lower_bound(first, end, pair(rival));
    if (found == end || *found != pair(rival)) return;
    machine.pairs.push_back(rival);
    machine.coef.push_back(sign(rival) * all.values[found - all.functions.begin()]);
  };
  for (Index c = 0; c < classes; ++c) {
    machine.intercepts.push_back(c == favourite ? kInfinity : sign(c) * all.intercepts[pair(c)]);
    for (Index s = ballot.class_starts[c]; s < ballot.class_starts[c + 1]; ++s) {
      if (c != favourite) take(s, c);
      for (Index rival = 0; c == favourite && rival < classes; ++rival) {
        if (rival != favourite) take(s, rival);
      }
      if (std::ssize(machine.coef) == machine.starts.back()) continue;
      machine.support.push_back(all.support[s]);
      machine.starts.push_back(std::ssize(machine.coef));
    }
  }
  return machine;
}

}  // namespace

std::vector<Index> try_favourites(const Ballot& ballot, const Queries& queries, Case which,
                                  std::span<Vote> out, ThreadPool& pool, double progress) {
  std::vector<Index> left(queries.rows.begin(), queries.rows.end());
  if (!pays(ballot, length(left))) return left;

  // Until a query is settled, its vote names its favourite and has no positive margin.
  const Machine guesses = centroids(ballot);
  Expansion(ballot.pairs, guesses.view())
      .estimate(queries, which, pool, /*progress=*/0, [&](Index i, auto values, auto) {
        out[i] = {static_cast<Index>(std::ranges::max_element(values) - values.begin()), 0};
        return true;
      });
  const auto is_settled = [&](Index i) { return out[i].margin > 0; };

  const auto try_class = [&](Index favourite, std::span<const Index> group) {
    const auto judge = [&](Index i, auto values, auto errors) {
      const Index rival = static_cast<Index>(std::ranges::min_element(values) - values.begin());
      bool wins = true;
      for (Index c = 0; c < length(values); ++c) {
        wins &= c == favourite || (values[c] > errors[c] && std::isfinite(values[c]));
      }
      out[i] = wins ? Vote{favourite, values[rival]} : Vote{rival, 0};
      return wins || values[rival] < -errors[rival];
    };
    const Machine pairs = own_pairs(ballot, favourite);
    Expansion(ballot.pairs, pairs.view()).estimate({queries.matrix, group}, which, pool, 0, judge);
    pool.advance(progress * std::ranges::count_if(group, is_settled));
  };

  for (Index attempt = 0; attempt < kAttempts && pays(ballot, length(left)); ++attempt) {
    std::vector<std::vector<Index>> groups(ballot.class_count());
    for (const Index i : left) groups[out[i].winner].push_back(i);
    pool.for_each(length(groups), [&](Index c) {
      if (!groups[c].empty()) try_class(c, groups[c]);
    });
    std::erase_if(left, is_settled);
  }
  return left;
}

}  // namespace widemargin
