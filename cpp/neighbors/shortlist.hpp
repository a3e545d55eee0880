#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "neighbors/filter.hpp"

namespace widemargin {

struct Candidate {
  double measure;  // negative until it is measured
  Index row;
  float computed;

  bool operator<(const Candidate& other) const {
    return measure < other.measure || (measure == other.measure && row < other.row);
  }
};

// The references that may yet be among one query's k nearest.
class Shortlist {
 public:
  Shortlist(const Query& query, Index k) : query_(query), k_(k) { candidates_.reserve(capacity()); }

  float limit() const { return limit_; }

  void offer(Index row, float computed) {
    if (computed > limit_) return;
    candidates_.push_back({-1, row, computed});
    if (length(candidates_) < capacity()) return;
    prune();
    // Among ties, only exact distances can make room.
    if (length(candidates_) > std::midpoint(k_, capacity())) settle();
  }

  void accept(Index row, double measure) {
    if (measure > kth_measure_) return;
    candidates_.push_back({measure, row, 0});
    if (length(candidates_) == capacity()) settle();
  }

  Index wanted() const { return k_; }
  double reach() {
    if (length(candidates_) >= k_) settle();
    return kth_measure_;
  }

  // The k nearest, in order.
  std::span<const Candidate> finish() {
    if (candidates_.back().measure < 0) prune();
    settle();
    return candidates_;
  }

 private:
  Index capacity() const { return 2 * k_ + 8; }

  void prune() {
    const auto kth = candidates_.begin() + (k_ - 1);
    std::ranges::nth_element(candidates_, kth, {}, &Candidate::computed);
    limit_ = std::min(limit_, query_.filter_limit(kth->computed));
    const auto is_far = [&](const Candidate& candidate) { return candidate.computed > limit_; };
    candidates_.erase(std::remove_if(kth + 1, candidates_.end(), is_far), candidates_.end());
  }

  void settle() {
    for (Candidate& candidate : candidates_) {
      if (candidate.measure < 0) candidate.measure = query_.measure(candidate.row);
    }
    std::sort(candidates_.begin(), candidates_.end());
    candidates_.resize(k_);
    kth_measure_ = candidates_.back().measure;
  }

  const Query& query_;
  const Index k_;
  float limit_ = kInfinity;
  double kth_measure_ = kInfinity;
  std::vector<Candidate> candidates_;
};

}  // namespace widemargin
