#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "gram/cached_rows.hpp"
#include "gram/gram.hpp"

namespace widemargin {

// The float32 values of a Gram that solvers have asked for, under one memory budget. A value
// serves every kernel on its quantity, every C and every fold.
//
// The rows of each class are cut into blocks. What is cached is one row's values against one
// block, so a row's values against its own class serve all of that class's pairs. Rows that are
// not cached are computed again, to the same bits.
class BlockCache {
 public:
  // Up to about a thousand rows of one class, as columns of the matrix.
  class Columns {
   public:
    explicit Columns(std::span<const Index> members) : rows(members) {}
    const std::span<const Index> rows;

   private:
    friend BlockCache;

    // The values of the rows of one class.
    struct Segment {
      Segment(PagePool& pool, Index width) : rows(pool, width) {}
      std::mutex mutex;
      CachedRows rows;
      int readers = 0;
    };

    struct Coded {
      std::once_flag packed;
      std::unique_ptr<Panel> panel;
      std::map<Index, Segment> by_class;
    };

    std::mutex mutex_;
    std::map<const Coding*, Coded> by_coding_;
  };

  // `classes` gives each row's class, or -1 for a row to leave out. If `rows` are given, the first
  // of a large class's equal rows stands for them all.
  BlockCache(std::span<const Index> classes, Index class_count, Size budget_bytes,
             const Matrix* rows);

  std::deque<Columns>& blocks(Index of_class) { return blocks_[of_class]; }
  std::span<const Index> members(Index of_class) const { return members_[of_class]; }
  // The next row that a member stands for, or -1.
  Index next_copy(Index row) const { return next_copies_[row]; }
  // Calls visit(row, position) for these members, but for any -1, and for their copies.
  void for_rows(std::span<const Index> rows, auto visit) const {
    for (Index at = 0; at < length(rows); ++at) {
      for (Index row = rows[at]; row >= 0; row = next_copy(row)) visit(row, at);
    }
  }
  // False when values are cheaper to compute than to keep.
  static bool keeps(const Coding& coding);

  // Calls read(values), where values[r] runs from rows[r] to the block. The rows are distinct,
  // class after class. Only float32 values are kept.
  template <class Real>
  void read(const Coding& coding, Columns& block, std::span<const Index> rows,
            const std::function<void(Real* const*)>& read) {
    EXPECTS(!rows.empty() && length(rows) <= kMostRows);
    if constexpr (std::is_same_v<Real, float>) {
      if (keeps(coding)) return read_kept(coding, block, rows, read);
    }
    thread_local Block<Real> values;
    values.reshape(length(rows), length(block.rows));
    panel(coding, block).measure(rows, values.rows());
    read(values.rows());
  }
  // The rows that are missing are computed in one pass over the block, which comes from memory. So
  // a call should take as many as it can.
  static constexpr Index kMostRows = 1024;

  // Calls read(r, values, later). The values run from rows[r] to the block, or are null if they are
  // not cached. `later` are values that a later call will get, for it to prefetch.
  void peek(const Coding& coding, Columns& block, std::span<const Index> rows, auto read) {
    constexpr Index kAhead = 3;
    std::vector<Index> done;
    thread_local std::vector<std::pair<Index, const float*>> found;
    for (const Index row : rows) {
      const Index of_class = classes_[row];
      if (std::ranges::find(done, of_class) != done.end()) continue;
      done.push_back(of_class);
      Columns::Segment& kept = segment(coding, block, of_class);
      const std::lock_guard lock(kept.mutex);
      found.clear();
      for (Index r = 0; r < length(rows); ++r) {
        if (classes_[rows[r]] == of_class) found.emplace_back(r, kept.rows.find(rows[r]));
      }
      for (Index k = 0; k < length(found); ++k) {
        const float* const later = found[std::min(k + kAhead, length(found) - 1)].second;
        read(found[k].first, found[k].second, later ? later : found[k].second);
      }
    }
  }

  // Frees the values between two classes, which nobody may be reading.
  void release(Index a, Index b);

 private:
  void read_kept(const Coding& coding, Columns& block, std::span<const Index> rows,
                 const std::function<void(float* const*)>& read);
  const Panel& panel(const Coding& coding, Columns& block);
  Columns::Segment& segment(const Coding& coding, Columns& block, Index of_class);

  const std::span<const Index> classes_;
  PagePool pages_;
  std::vector<Index> next_copies_;
  std::vector<std::vector<Index>> members_;
  std::vector<std::deque<Columns>> blocks_;
};

}  // namespace widemargin
