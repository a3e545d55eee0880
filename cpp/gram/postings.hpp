#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "gram/matrix.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

// The values of one row in the remainder, by their places among its columns.
struct SparseRow {
  std::vector<Index> places;
  std::vector<double> values;

  Entries entries() const { return {places, values}; }
  void prefetch() const {
    widemargin::prefetch(places.data(), length(places));
    widemargin::prefetch(values.data(), length(values));
  }
};

// Some sparse rows, listed by column. The first `common` columns are written out, for vector sums.
// Of the others, an empty one takes under two bits, so that the index of a few very wide rows is
// quick to build and stays in the cache.
class Postings {
 public:
  // `weights` is empty, or has one for each column.
  Postings(std::span<const SparseRow> all_rows, std::span<const Index> rows, Index width,
           Index common, std::span<const double> weights)
      : size_(length(rows)),
        common_(common),
        weights_(weights),
        lines_(common, size_),
        is_used_(ceil_div(width, 64)),
        used_before_(is_used_.size() + 1) {
    for (Index place = 0; place < common; ++place) std::fill_n(lines_[place], padded(size_), 0);
    const auto for_each_rare = [&](auto visit) {
      for (Index j = 0; j < size_; ++j) {
        const SparseRow& row = all_rows[rows[j]];
        for (Index k = common_count(row); k < length(row.places); ++k) {
          visit(j, row.places[k], row.values[k]);
        }
      }
    };
    for (Index j = 0; j < size_; ++j) {
      const SparseRow& row = all_rows[rows[j]];
      for (Index k = 0, count = common_count(row); k < count; ++k) {
        lines_[row.places[k]][j] = weight(row.places[k]) * row.values[k];
      }
    }
    for_each_rare([&](Index, Index place, double) { is_used_[place / 64] |= bit(place); });
    for (Index w = 0; w < length(is_used_); ++w) {
      used_before_[w + 1] = used_before_[w] + count_bits(is_used_[w]);
    }
    starts_.resize(used_before_.back() + 2);
    for_each_rare([&](Index, Index place, double) { ++starts_[rank(place) + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    postings_.resize(starts_.back());
    for_each_rare([&](Index j, Index place, double value) {
      postings_[starts_[rank(place) + 1]++] = {j, value};
    });
  }

  // sums[j] = the sum of weight * overlap(x, z), over the columns in which `row` has x and row j
  // has z. The sums start at zero, and with common columns the overlap is the product. Returns
  // whether any sum may have changed.
  template <class Overlap>
  bool add(const SparseRow& row, Overlap overlap, double* sums) const {
    const Index first_rare = common_count(row);
    if (first_rare > 0) {
      simd::routines().columns.combine_lines(row.places.data(), row.values.data(), first_rare,
                                             lines_.rows(), size_, sums);
    }
    // Which columns are used follows no pattern, so they are picked out without a branch.
    constexpr Index kRun = 256;
    Index used[kRun], any = first_rare;
    for (Index first = first_rare; first < length(row.places); first += kRun) {
      Index count = 0;
      for (Index e = first; e < std::min(first + kRun, length(row.places)); ++e) {
        used[count] = e;
        count += (is_used_[row.places[e] >> 6] & bit(row.places[e])) != 0;
      }
      // Nor do their lengths, so every list is found before a branch waits for one.
      const Posting *begins[kRun], *ends[kRun];
      for (Index u = 0; u < count; ++u) {
        const Index r = rank(row.places[used[u]]);
        begins[u] = postings_.data() + starts_[r];
        ends[u] = postings_.data() + starts_[r + 1];
        __builtin_prefetch(begins[u]);
      }
      for (Index u = 0; u < count; ++u) {
        const double x = row.values[used[u]], factor = weight(row.places[used[u]]);
        for (const auto [j, z] : std::span(begins[u], ends[u])) sums[j] += factor * overlap(x, z);
      }
      any |= count;
    }
    return any != 0;
  }

 private:
  struct Posting {
    Index row;
    double value;
  };

  Index common_count(const SparseRow& row) const {
    return common_ == 0 ? 0 : std::ranges::lower_bound(row.places, common_) - row.places.begin();
  }
  double weight(Index place) const { return weights_.empty() ? 1 : weights_[place]; }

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

  const Index size_, common_;
  const std::span<const double> weights_;
  const Block<double> lines_;
  std::vector<std::uint64_t> is_used_;
  std::vector<Index> used_before_, starts_;
  std::vector<Posting> postings_;
};

}  // namespace widemargin
