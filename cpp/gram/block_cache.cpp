#include "gram/block_cache.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// A block is the unit of work for a thread, and its packed rows should stay in the cache.
constexpr Index kBlockRows = 1024;
// A smaller class would not repay the search for copies. Empirical.
constexpr Index kLargeClass = 2048;
// The cycles that writing a value to memory and reading it back are worth. Empirical.
constexpr double kKeepingCycles = 2;

// Links each member to the next that equals it, and keeps only the first.
void drop_copies(const Matrix& rows, std::vector<Index>& members, std::span<Index> next) {
  // Equal rows have one product with an irregular point, and others hardly ever.
  std::vector<double> point(rows.width), values(rows.width);
  for (Index c = 0; c < rows.width; ++c) point[c] = std::sin(c + 1.0);
  std::unordered_map<double, Index> latest(members.size());
  std::vector<Index> firsts;
  for (const Index row : members) {
    rows.widen(row, values.data());
    const double key = simd::routines().columns.dot(values.data(), point.data(), rows.width);
    const Index last = std::exchange(latest.try_emplace(key, -1).first->second, row);
    if (last >= 0 && Point(rows, row).measure(Quantity::manhattan, rows, last) == 0) {
      next[last] = row;
    } else {
      firsts.push_back(row);
    }
  }
  members = std::move(firsts);
}

}  // namespace

BlockCache::BlockCache(std::span<const Index> classes, Index class_count, Size budget_bytes,
                       const Matrix* rows)
    : classes_(classes),
      pages_(budget_bytes),
      next_copies_(classes.size(), -1),
      members_(class_count),
      blocks_(class_count) {
  for (Index row = 0; row < length(classes); ++row) {
    EXPECTS(classes[row] < class_count);
    if (classes[row] >= 0) members_[classes[row]].push_back(row);
  }
  for (Index c = 0; c < class_count; ++c) {
    if (rows && length(members_[c]) > kLargeClass) drop_copies(*rows, members_[c], next_copies_);
    const Index count = length(members_[c]);
    if (count == 0) continue;
    const Index size = padded(ceil_div(count, ceil_div(count, kBlockRows)));
    for (Index piece = 0; piece < ceil_div(count, size); ++piece) {
      blocks_[c].emplace_back(piece_of<Index>(members_[c], piece, size));
    }
  }
}

bool BlockCache::keeps(const Coding& coding) { return coding.cost() > kKeepingCycles; }

// No lock is held while values are computed. Two threads may compute the same row, which takes no
// longer than for one to wait.
void BlockCache::read_kept(const Coding& coding, Columns& block, std::span<const Index> rows,
                           const std::function<void(float* const*)>& read) {
  // Calls visit(segment, first, end) for the rows of each class, under the segment's lock.
  const auto for_classes = [&](auto visit) {
    for (Index first = 0, end = 0; first < length(rows); first = end) {
      while (end < length(rows) && classes_[rows[end]] == classes_[rows[first]]) ++end;
      Columns::Segment& kept = segment(coding, block, classes_[rows[first]]);
      const std::lock_guard lock(kept.mutex);
      visit(kept, first, end);
    }
  };
  float* values[kMostRows];
  for_classes([&](Columns::Segment& kept, Index first, Index end) {
    ++kept.readers;
    kept.rows.begin_batch();
    for (Index r = first; r < end; ++r) values[r] = kept.rows.find(rows[r]);
  });

  thread_local Block<float> fresh;
  fresh.reshape(std::count(values, values + rows.size(), nullptr), length(block.rows));
  Index missing[kMostRows], count = 0;
  for (Index r = 0; r < length(rows); ++r) {
    if (values[r]) continue;
    values[r] = fresh[count];
    missing[count++] = rows[r];
  }
  if (count > 0) panel(coding, block).measure(std::span(missing, count), fresh.rows());
  read(values);

  Index next = 0;
  for_classes([&](Columns::Segment& kept, Index first, Index end) {
    // A row that another thread may be reading must stay.
    const bool may_evict = --kept.readers == 0;
    for (Index r = first; r < end && next < count; ++r) {
      if (rows[r] != missing[next]) continue;
      float* const room = kept.rows.find(rows[r]) ? nullptr : kept.rows.add(rows[r], may_evict);
      if (room) std::copy_n(fresh[next], padded(length(block.rows)), room);
      ++next;
    }
  });
}

void BlockCache::release(Index a, Index b) {
  for (const auto& [columns, rows] : {std::pair{a, b}, std::pair{b, a}}) {
    for (Columns& block : blocks_[columns]) {
      const std::lock_guard lock(block.mutex_);
      for (auto& [coding, coded] : block.by_coding_) coded.by_class.erase(rows);
    }
  }
}

const Panel& BlockCache::panel(const Coding& coding, Columns& block) {
  std::unique_lock lock(block.mutex_);
  Columns::Coded& coded = block.by_coding_[&coding];
  lock.unlock();
  std::call_once(coded.packed, [&] { coded.panel = coding.pack(block.rows); });
  return *coded.panel;
}

BlockCache::Columns::Segment& BlockCache::segment(const Coding& coding, Columns& block,
                                                  Index of_class) {
  const std::lock_guard lock(block.mutex_);
  auto& segments = block.by_coding_[&coding].by_class;
  return segments.try_emplace(of_class, pages_, padded(length(block.rows))).first->second;
}

}  // namespace widemargin
