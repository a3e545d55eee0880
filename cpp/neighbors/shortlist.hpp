#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "gram/coded_space.hpp"

namespace widemargin {

struct Candidate {
  double exact;  // the float64 squared distance, or negative until it is measured
  Index row;
  float computed;

  bool operator<(const Candidate& other) const {
    return exact < other.exact || (exact == other.exact && row < other.row);
  }
};

// The references that may yet be among one query's k nearest.
class Shortlist {
 public:
  // `query` is a row of `space`, which holds the references first.
  Shortlist(const CodedSpace& space, const Rows& rows, Index query, Index k)
      : space_(space), rows_(rows), query_(query), k_(k) {}

  // No reference with a computed distance above this need be offered.
  float limit() const { return limit_; }

  void offer(Index row, float computed) {
    if (computed > limit_) return;
    candidates_.push_back({-1, row, computed});
    if (std::ssize(candidates_) < 2 * Size{k_} + kSlack) return;
    prune();
    // Among ties, only exact distances can make room.
    if (length(candidates_) > k_ + (k_ + kSlack) / 2) settle();
  }

  // The k nearest, in order.
  std::span<const Candidate> finish() {
    prune();
    settle();
    return candidates_;
  }

 private:
  static constexpr Index kSlack = 16;

  void prune() {
    const auto kth = candidates_.begin() + (k_ - 1);
    std::ranges::nth_element(candidates_, kth, {}, &Candidate::computed);
    const double limit = space_.doubt_limit(query_, kth->computed);
    limit_ = std::min(limit_, std::nextafter(static_cast<float>(limit), kInfinity));
    const auto is_far = [&](const Candidate& candidate) { return candidate.computed > limit_; };
    candidates_.erase(std::remove_if(kth + 1, candidates_.end(), is_far), candidates_.end());
  }

  void settle() {
    const Point query(rows_[query_].matrix, rows_[query_].row);
    for (Candidate& candidate : candidates_) {
      if (candidate.exact >= 0) continue;
      candidate.exact = query.squared_distance(rows_[0].matrix, candidate.row);
    }
    std::sort(candidates_.begin(), candidates_.end());
    candidates_.resize(k_);
  }

  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  const CodedSpace& space_;
  const Rows& rows_;
  const Index query_, k_;
  float limit_ = kInfinity;
  std::vector<Candidate> candidates_;
};

}  // namespace widemargin
