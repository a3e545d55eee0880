// Takes every query past every reference, in blocks.
//
// Fast float32 distances only filter: a reference is passed over when a proven error bound shows
// that it is too far, and the others are measured in float64. Each query has a collector:
//   limit()                no reference with a greater computed squared distance is wanted
//   offer(row, computed)   takes one that passed the filter
//   accept(row, measure)   takes one that has been measured, where there is no filter
#pragma once

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "gram/coded_space.hpp"
#include "neighbors/queries.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

class Query {
 public:
  // `space` holds the references and then the queries. It is null where there is no filter.
  Query(const Search& search, const CodedSpace* space, Index row)
      : number(row), search_(search), space_(space) {}

  double measure(Index reference) const {
    if (!point_) point_.emplace(search_.queries, number);
    return point_->measure(search_.metric, search_.references, reference);
  }

  double distance(double measure) const {
    return search_.metric == Metric::euclidean ? std::sqrt(measure) : measure;
  }

  float doubt_limit(double computed) const {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    if (!space_) return kInfinity;
    const double limit = space_->doubt_limit(search_.references.height + number, computed);
    return limit < 1e38 ? std::nextafter(static_cast<float>(limit), kInfinity) : kInfinity;
  }

  const Index number;

 private:
  const Search& search_;
  const CodedSpace* const space_;
  mutable std::optional<Point> point_;
};

// Calls pass(first, collectors) for each block of queries.
template <class Open, class Close, class Pass>
void for_blocks(const Search& search, const CodedSpace* space, Index size, Team& team, Open open,
                Close close, Pass pass) {
  const Index height = search.queries.height;
  team.for_each(ceil_div(height, size), [&](Index piece) {
    const Index first = piece * size, count = std::min(size, height - first);
    std::vector<Query> queries;
    std::vector<std::invoke_result_t<Open, Query>> collectors;
    queries.reserve(count);
    collectors.reserve(count);
    for (Index i = 0; i < count; ++i) {
      collectors.push_back(open(queries.emplace_back(search, space, first + i)));
    }
    pass(queries, collectors);
    for (Index i = 0; i < count; ++i) close(queries[i], collectors[i]);
    team.advance(static_cast<double>(count) / height);
  });
}

template <class Open, class Close>
void measure_all(const Search& search, Team& team, Open open, Close close) {
  // A run of references stays in the cache while a block of queries is measured against it.
  const Index height = search.references.height, run = 1 + (1 << 14) / search.references.width;
  const Index size = std::clamp(search.queries.height / 16, 1, 64);
  for_blocks(search, nullptr, size, team, open, close, [&](auto& queries, auto& collectors) {
    for (Index first = 0; first < height; first += run) {
      team.check();
      for (Index i = 0; i < length(queries); ++i) {
        for (Index row = first; row < std::min(height, first + run); ++row) {
          collectors[i].accept(row, queries[i].measure(row));
        }
      }
    }
  });
}

template <class Open, class Close>
void filter(const Search& search, const CodedSpace& space, Team& team, Open open, Close close) {
  // A panel stays in the cache while a block of queries passes over it.
  constexpr Index kPanelRows = 512, kMostBatches = 8;
  const Index height = search.references.height;
  std::vector<Index> numbers(height + search.queries.height);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto references = std::span<const Index>(numbers).first(height);
  std::vector<std::unique_ptr<Panel>> panels(ceil_div(height, kPanelRows));
  team.for_each(length(panels),
                [&](Index p) { panels[p] = space.pack(piece_of(references, p, kPanelRows)); });

  const Index size =
      kBatchRows * std::clamp(search.queries.height / (16 * kBatchRows), 1, kMostBatches);
  for_blocks(search, &space, size, team, open, close, [&](auto& queries, auto& collectors) {
    const std::span<const Index> block(&numbers[height + queries[0].number], queries.size());
    const Block<float> distances(kBatchRows, kPanelRows);
    Index near[kPanelRows];
    for (Index p = 0; p < length(panels); ++p) {
      team.check();
      const auto columns = piece_of(references, p, kPanelRows);
      for (Index top = 0; top < length(block); top += kBatchRows) {
        const auto batch = piece_of(block, top / kBatchRows, kBatchRows);
        panels[p]->distances(batch, distances.rows());
        for (Index r = 0; r < length(batch); ++r) {
          auto& collector = collectors[top + r];
          const Index count = simd::arithmetic<float>().below(distances[r], length(columns),
                                                              collector.limit(), near);
          for (const Index j : std::span(near, count)) collector.offer(columns[j], distances[r][j]);
        }
      }
    }
  });
}

// open(query) makes a query's collector, and close(query, collector) takes its result.
template <class Open, class Close>
void sweep(const Search& search, Team& team, Open open, Close close) {
  // With fewer queries or references than these, a filter costs more than it saves. Empirical.
  constexpr Index kFewQueries = 8, kFewReferences = 48;
  const auto& [references, queries, metric] = search;
  if (metric == Metric::euclidean && queries.height >= kFewQueries &&
      references.height >= kFewReferences) {
    const Rows rows(references, queries);
    const double any_error = std::numeric_limits<double>::infinity();
    const CodedSpace space(rows, choose_encoding(rows, any_error, team), team);
    // The bound holds only where no float32 sum overflows.
    bool is_safe = true;
    for (Index row = 0; row < rows.height(); ++row) is_safe &= space.reach(row) < 1e30;
    if (is_safe) return filter(search, space, team, open, close);
  }
  measure_all(search, team, open, close);
}

}  // namespace widemargin
