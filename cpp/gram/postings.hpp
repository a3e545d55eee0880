#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace widemargin {

// One sparse value, placed by its column in a row and by its row in a column.
struct Entry {
  Index place;
  double value;
};

// Some sparse rows, listed by column. An empty column takes under two bits, so that the index of
// a few very wide rows is quick to build and stays in the cache.
class Postings {
 public:
  Postings(std::span<const std::vector<Entry>> all_rows, std::span<const Index> rows, Index width)
      : is_used_(ceil_div(width, 64)), used_before_(is_used_.size() + 1) {
    for (const Index row : rows) {
      for (const Entry& entry : all_rows[row]) is_used_[entry.place / 64] |= bit(entry.place);
    }
    for (Index w = 0; w < length(is_used_); ++w) {
      used_before_[w + 1] = used_before_[w] + count_bits(is_used_[w]);
    }
    starts_.resize(used_before_.back() + 2);
    for (const Index row : rows) {
      for (const Entry& entry : all_rows[row]) ++starts_[rank(entry.place) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(starts_.back());
    for (Index j = 0; j < length(rows); ++j) {
      for (const auto [column, value] : all_rows[rows[j]]) {
        entries_[starts_[rank(column) + 1]++] = {j, value};
      }
    }
  }

  // out[j] -= 2 * (the dot product of `row` and row j)
  template <class Real>
  void subtract_twice(std::span<const Entry> row, Real* out) const {
    for (const auto [column, value] : row) {
      const Index r = rank(column), is_used = (is_used_[column / 64] & bit(column)) != 0;
      for (Index k = starts_[r], end = starts_[r + is_used]; k < end; ++k) {
        out[entries_[k].place] -= static_cast<Real>(2 * value * entries_[k].value);
      }
    }
  }

 private:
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
  std::vector<Entry> entries_;
};

}  // namespace widemargin
