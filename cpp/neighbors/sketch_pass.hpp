// Settles queries by a sketch. Its distances have no upper bound, so the references that it cannot
// rule out are measured, the likeliest first, until the rest are beyond reach. A collector has:
//   accept(row, measure)   takes a reference, in any order
//   reach()                the greatest measure that it may still want
//   wanted()               how many references can lower that
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "gram/host_gram.hpp"
#include "neighbors/filter.hpp"
#include "neighbors/sketch.hpp"

namespace widemargin {

// The references that have passed the sketch for one query, and wait to be measured.
template <class Collector>
class Backlog {
 public:
  Backlog(const Query& query, Collector collector, const Sketch& sketch, double slack, Index most)
      : collector(std::move(collector)),
        query_(query),
        sketch_(sketch),
        slack_(slack),
        most_(most) {
    lower_limit();
    if (!query.has_filter() || !(slack < kInfinity)) give_up();
  }

  float limit() const { return limit_; }

  void offer(Index row, float computed) {
    waiting_.push_back({computed, row});
    ++offered_;
    if (length(waiting_) < capacity_) return;
    measure_best(collector.wanted());
    if (length(waiting_) > most_) give_up();
    capacity_ = std::max(capacity_, 2 * length(waiting_));
  }

  // Returns false if so many passed that a finer filter would be quicker.
  bool finish() {
    for (Index count = collector.wanted() + 1; !waiting_.empty(); count *= 4) measure_best(count);
    return limit_ != kClosed;
  }

  // The estimated cycles that it has spent, for rows of this width. Empirical.
  double work(Index width) const { return 30.0 * offered_ + 1.0 * width * measured_; }

  Collector collector;

 private:
  struct Waiting {
    float computed;
    Index row;
  };

  static constexpr float kClosed = -kInfinity;

  void measure_best(Index count) {
    const auto end = waiting_.begin() + std::min(count, length(waiting_));
    if (end != waiting_.end()) std::ranges::partial_sort(waiting_, end, {}, &Waiting::computed);
    for (auto next = waiting_.begin(); next != end; ++next) {
      if (next + 1 != end) query_.prefetch(next[1].row);
      collector.accept(next->row, query_.measure(next->row));
    }
    measured_ += end - waiting_.begin();
    lower_limit();
    // Which ones stay follows no pattern, so they are kept without a branch.
    Index kept = 0;
    for (const Waiting entry : std::span(end, waiting_.end())) {
      waiting_[kept] = entry;
      kept += entry.computed <= limit_;
    }
    waiting_.resize(kept);
  }

  void lower_limit() {
    const double apart = sketch_.in_levels(std::sqrt(collector.reach())) + slack_;
    limit_ = query_.filter_limit(apart * apart);
  }

  void give_up() {
    waiting_ = {};
    limit_ = kClosed;
  }

  const Query& query_;
  const Sketch& sketch_;
  const double slack_;
  const Index most_;
  std::vector<Waiting> waiting_;
  Index capacity_ = 2 * collector.wanted() + 16;
  Index offered_ = 0, measured_ = 0;
  float limit_;
};

// Returns those of the queries that it leaves unsettled. For `open` and `close`, see sweep.hpp.
template <class Open, class Close>
std::vector<Index> sketch_pass(const Lookup& lookup, const Sketch& sketch, std::vector<Index> left,
                               ThreadPool& pool, Open open, Close close) {
  using Entry = Backlog<std::invoke_result_t<Open, Query>>;
  // Measuring one reference costs about as much as filtering so many in float32. Empirical.
  constexpr Index kMeasureCost = 24;
  const Matrix& references = lookup.references.rows();
  const Sketch::Rows drawn = sketch.draw({references, numbers(0, references.height)}, pool);
  const double slack = std::ranges::max(drawn.slack);
  HostGram gram(drawn.matrix());
  const Filter filter(gram, lookup.distance, pool);
  std::vector<std::uint8_t> is_settled(lookup.queries.height);

  // Returns the estimated cycles that it has saved over the next filter.
  const auto settle = [&](std::span<const Index> some) {
    const Sketch::Rows rows = sketch.draw({lookup.queries, some}, pool);
    const auto panel = filter.pack({rows.matrix(), numbers(0, length(some))});
    std::vector<Query> queries;
    std::vector<Entry> backlogs;
    queries.reserve(some.size());
    for (Index j = 0; j < length(some); ++j) {
      const Query& query = queries.emplace_back(lookup, some[j], filter.error(panel->extent(j)));
      backlogs.emplace_back(query, open(query), sketch, slack + rows.slack[j],
                            references.height / kMeasureCost);
    }
    filter.pass<Entry>(*panel, queries, backlogs, pool);
    double saved = 0;
    for (Index j = 0; j < length(some); ++j) {
      pool.check();
      if (backlogs[j].finish()) {
        close(queries[j], backlogs[j].collector);
        is_settled[some[j]] = true;
        saved += references.height * sketch.next_cost();
        pool.advance(1.0 / lookup.queries.height);
      }
      saved -= references.height * sketch.cost() + backlogs[j].work(references.width);
    }
    return saved;
  };

  // A few queries show whether it is of use for the rest.
  const auto tried = piece_of<Index>(left, 0, kPadding);
  if (settle(tried) > 0) {
    const auto rest = std::span(left).subspan(tried.size());
    pool.for_ranges(length(rest), Filter::panel_size(length(left)),
                    [&](Index first, Index end) { settle(rest.subspan(first, end - first)); });
  }
  std::erase_if(left, [&](Index query) { return is_settled[query]; });
  return left;
}

}  // namespace widemargin
