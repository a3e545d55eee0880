#include "svm/voting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "svm/favourites.hpp"
#include "svm/machine.hpp"

namespace widemargin {
namespace {

Vote count_votes(std::span<const Pair> pairs, Index class_count, std::span<const double> values) {
  thread_local std::vector<Index> wins;
  wins.assign(class_count, 0);
  for (Index p = 0; p < length(pairs); ++p)
    ++wins[values[p] > 0 ? pairs[p].first : pairs[p].second];
  Vote vote{static_cast<Index>(std::ranges::max_element(wins) - wins.begin()), kInfinity};
  double sum = 0;
  for (Index p = 0; p < length(pairs); ++p) {
    if (pairs[p].first == vote.winner) vote.margin = std::min(vote.margin, values[p]);
    if (pairs[p].second == vote.winner) vote.margin = std::min(vote.margin, -values[p]);
    sum += values[p];
  }
  if (!std::isfinite(sum)) vote.margin = std::numeric_limits<double>::quiet_NaN();
  return vote;
}

// A class that surely wins all of its pairs wins, whatever the other pairs say.
bool is_sure(const Vote& vote, std::span<const Pair> pairs, std::span<const double> values,
             std::span<const double> errors) {
  for (Index p = 0; p < length(pairs); ++p) {
    const bool matters =
        vote.margin <= 0 || pairs[p].first == vote.winner || pairs[p].second == vote.winner;
    if (matters && !(std::abs(values[p]) > errors[p])) return false;
  }
  return !std::isnan(vote.margin);
}

}  // namespace

void vote(const Ballot& ballot, const Queries& queries, Case which, std::span<Vote> out,
          ThreadPool& pool, double progress) {
  EXPECTS(length(out) == queries.matrix.height);
  const std::vector<Index> left = try_favourites(ballot, queries, which, out, pool, progress);
  if (left.empty()) return;
  const std::vector<Pair> pairs = pairs_of(ballot.class_count());
  EXPECTS(length(pairs) == ballot.pairs.size());
  const auto count = [&](Index row, auto values, auto errors) {
    out[row] = count_votes(pairs, ballot.class_count(), values);
    return is_sure(out[row], pairs, values, errors);
  };
  ballot.pairs.estimate({queries.matrix, left}, which, pool, progress, count);
}

}  // namespace widemargin
