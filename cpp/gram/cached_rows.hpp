#pragma once

#include <utility>
#include <vector>

#include "gram/page_pool.hpp"

namespace widemargin {

// Rows of equal width on pages from a pool, found by their numbers through a chained hash table.
//
// When the pool has no page left, a clock hand offers one slot to each new row, and gives it only
// if it has not been used since the hand last passed. So a sweep over more rows than fit keeps
// some of them, where evicting the least recently used would keep none.
class CachedRows {
 public:
  CachedRows(PagePool& pool, Index width)
      : pool_(pool), width_(width), per_page_(PagePool::kPageValues / width) {
    EXPECTS(kPadding <= width && width <= PagePool::kPageValues);
  }
  ~CachedRows() { pool_.give_back(pages_); }

  // The rows that are used from here to the next call do not evict each other.
  void begin_batch() { now_ += 2; }

  // Null if the row is not here.
  float* find(Index row) {
    for (Index s = heads_[bucket(row)]; s != kNone; s = slots_[s].next) {
      if (slots_[s].row == row) return use(s);
    }
    return nullptr;
  }

  // Room for a row that is not here, or null.
  float* add(Index row, bool may_evict) {
    Index s = length(slots_);
    if (s < per_page_ * length(pages_) || take_page()) {
      slots_.push_back({row, kNone, 0});
    } else if (may_evict && (s = evict()) != kNone) {
      slots_[s].row = row;
    } else {
      return nullptr;
    }
    link(s);
    return use(s);
  }

 private:
  static constexpr Index kNone = -1;

  struct Slot {
    Index row, next;
    std::uint32_t last_used;  // an odd number, or 0 once the hand has passed
  };

  Index bucket(Index row) const {
    return static_cast<Index>(std::uint64_t{row * 0x9e3779b9u} * heads_.size() >> 32);
  }

  float* use(Index s) {
    slots_[s].last_used = now_;
    return pages_[s / per_page_] + s % per_page_ * width_;
  }

  void link(Index s) { slots_[s].next = std::exchange(heads_[bucket(slots_[s].row)], s); }

  bool take_page() {
    float* const page = pool_.take();
    if (!page) return false;
    pages_.push_back(page);
    if (const Index capacity = per_page_ * length(pages_); capacity > length(heads_)) {
      heads_.assign(capacity + capacity / 2, kNone);
      slots_.reserve(heads_.size());
      for (Index s = 0; s < length(slots_); ++s) link(s);
    }
    return true;
  }

  Index evict() {
    if (slots_.empty()) return kNone;
    hand_ = (hand_ + 1) % length(slots_);
    Slot& slot = slots_[hand_];
    if (slot.last_used == now_ || std::exchange(slot.last_used, 0) != 0) return kNone;
    Index* link = &heads_[bucket(slot.row)];
    while (*link != hand_) link = &slots_[*link].next;
    *link = slot.next;
    return hand_;
  }

  PagePool& pool_;
  const Index width_, per_page_;
  std::vector<float*> pages_;
  std::vector<Slot> slots_;
  std::vector<Index> heads_{kNone};
  std::uint32_t now_ = 1;
  Index hand_ = 0;
};

}  // namespace widemargin
