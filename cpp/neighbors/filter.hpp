// Fast float32 distances only filter: a reference is passed over when a proven error bound shows
// that it is too far. Each query has a collector:
//   limit()                no reference with a greater computed value is wanted
//   offer(row, computed)   takes one that passed the filter
#pragma once

#include <cmath>
#include <optional>

#include "base/buffer.hpp"
#include "neighbors/queries.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

// A measure is a value of the base quantity: for the Euclidean distance, its square.
class Query {
 public:
  // `error` bounds that of the filter, if this query has one.
  Query(const Lookup& lookup, Index row, std::optional<Error> error)
      : number(row), lookup_(lookup), error_(error) {}

  double measure(Index reference) const {
    if (!point_) point_.emplace(lookup_.queries, number);
    return point_->measure(lookup_.distance, lookup_.references.rows(), reference);
  }

  void prefetch(Index reference) const { lookup_.references.rows().prefetch(reference); }

  double distance(double measure) const { return is_squared() ? std::sqrt(measure) : measure; }
  double measure_at(double distance) const { return is_squared() ? distance * distance : distance; }

  bool has_filter() const { return error_.has_value(); }

  // If the filter computes this for some reference, or this is its true measure, then no reference
  // that is truly as near has a computed value above the result.
  float filter_limit(double computed) const {
    constexpr float kOpen = kInfinity;
    if (!error_) return kOpen;
    const auto [absolute, relative, shift] = *error_;
    const double root =
        std::sqrt((std::max(computed, 0.0) + absolute) / (1 - relative)) + 2 * shift;
    const double limit = root * root * (1 + relative) + absolute;
    return limit < 1e38 ? std::nextafter(static_cast<float>(limit), kOpen) : kOpen;
  }

  const Index number;

 private:
  bool is_squared() const { return lookup_.distance == Quantity::sqeuclidean; }

  const Lookup& lookup_;
  const std::optional<Error> error_;
  mutable std::optional<Point> point_;
};

// The references in their fast coding.
class Filter {
 public:
  Filter(Gram& references, Quantity distance, ThreadPool& pool)
      : coding_(references.fast(distance, pool)),
        references_(numbers(0, references.rows().height)) {
    for (const Index row : references_) radius_ = std::max(radius_, coding_.extent(row).radius);
  }

  // The queries of one panel, which stays in the cache while the references pass over it.
  static Index panel_size(Index queries) {
    return kPadding * std::clamp(queries / (16 * kPadding), 1, 6);
  }

  std::unique_ptr<Panel> pack(const Queries& queries) const { return coding_.pack(queries); }

  // None where a float32 sum could overflow, or the bound is of no use.
  std::optional<Error> error(const Extent& query) const {
    const Error error = coding_.error(query, kRoundoff<float>, Case::worst);
    const bool is_safe = query.radius + radius_ < 1e15 && error.relative < 0.5;
    return is_safe ? std::optional(error) : std::nullopt;
  }

  template <class Collector>
  void pass(const Panel& panel, std::span<const Query> queries, std::span<Collector> collectors,
            ThreadPool& pool) const {
    constexpr float kClosed = -kInfinity;
    const Index width = length(queries);
    const Block<float> values(kBatchRows, width);
    const Buffer<float> limits(padded(width), kClosed);
    const Buffer<Index> near(padded(width) + 1);
    for (Index j = 0; j < width; ++j) {
      if (queries[j].has_filter()) limits[j] = collectors[j].limit();
    }
    const auto below_each = simd::arithmetic<float>().below_each;
    for (Index top = 0; top < length(references_); top += kBatchRows) {
      const auto batch = piece_of<Index>(references_, top / kBatchRows, kBatchRows);
      pool.check();
      panel.measure(batch, values.rows());
      for (Index r = 0; r < length(batch); ++r) {
        for (const Index j :
             std::span(near.data(), below_each(values[r], width, limits.data(), near.data()))) {
          collectors[j].offer(batch[r], values[r][j]);
          limits[j] = collectors[j].limit();
        }
      }
    }
  }

 private:
  const Coding& coding_;
  const std::vector<Index> references_;
  double radius_ = 0;
};

}  // namespace widemargin
