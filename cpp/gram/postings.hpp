#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "gram/matrix.hpp"

namespace widemargin {

// The values of one row in the remainder, by their places among its columns.
struct SparseRow {
  std::vector<Index> places;
  std::vector<double> values;

  Entries entries() const { return {places, values}; }
};

// Some sparse rows, listed by column. An empty column takes under two bits, so that the index of
// a few very wide rows is quick to build and stays in the cache.
class Postings {
 public:
  Postings(std::span<const SparseRow> all_rows, std::span<const Index> rows, Index width)
      : is_used_(ceil_div(width, 64)), used_before_(is_used_.size() + 1) {
    for (const Index row : rows) {
      for (const Index place : all_rows[row].places) is_used_[place / 64] |= bit(place);
    }
    for (Index w = 0; w < length(is_used_); ++w) {
      used_before_[w + 1] = used_before_[w] + count_bits(is_used_[w]);
    }
    starts_.resize(used_before_.back() + 2);
    for (const Index row : rows) {
      for (const Index place : all_rows[row].places) ++starts_[rank(place) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    postings_.resize(starts_.back());
    for (Index j = 0; j < length(rows); ++j) {
      const auto& [places, values] = all_rows[rows[j]];
      for (Index k = 0; k < length(places); ++k) {
        postings_[starts_[rank(places[k]) + 1]++] = {j, values[k]};
      }
    }
  }

  // sums[j] += weight * overlap(x, z), for each column in which `row` has x and row j has z.
  // Returns whether there was any.
  template <class Overlap>
  bool add(const SparseRow& row, std::span<const double> weights, Overlap overlap,
           double* sums) const {
    Index count = 0;
    for (Index e = 0; e < length(row.places); ++e) {
      const Index place = row.places[e], r = rank(place);
      const Index first = starts_[r], end = starts_[r + ((is_used_[place / 64] & bit(place)) != 0)];
      const double x = row.values[e], weight = weights.empty() ? 1 : weights[place];
      for (Index k = first; k < end; ++k) {
        sums[postings_[k].row] += weight * overlap(x, postings_[k].value);
      }
      count |= end - first;
    }
    return count != 0;
  }

 private:
  struct Posting {
    Index row;
    double value;
  };

  static std::uint64_t bit(Index column) { return std::uint64_t{1} << (column & 63); }

  // Without a flag for the instruction, std::popcount is a library call.
  static Index count_bits(std::uint64_t x) {
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    return static_cast<Index>(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
  }

  // The number of used columns before this one.
  Index rank(Index column) const {
    return used_before_[column >> 6] + count_bits(is_used_[column >> 6] & (bit(column) - 1));
  }

  std::vector<std::uint64_t> is_used_;
  std::vector<Index> used_before_, starts_;
  std::vector<Posting> postings_;
};

}  // namespace widemargin
