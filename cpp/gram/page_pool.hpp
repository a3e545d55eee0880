#pragma once

#include <mutex>
#include <new>
#include <vector>

#include "base/buffer.hpp"

namespace widemargin {

// Equal pages of float32 values under a budget. Pages that come back are lent again, which is
// far cheaper than fresh memory from the system.
class PagePool {
 public:
  static constexpr Size kPageValues = 16384;
  // A page is charged for the index of its rows too: up to 24 bytes for each 64 values.
  static constexpr Size kPageCost = kPageValues * sizeof(float) + 24 * kPageValues / kPadding;

  explicit PagePool(Size budget_bytes) : unmade_(budget_bytes / kPageCost) {}

  // Null when the budget, or the memory itself, is spent.
  float* take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) grow();
    if (free_.empty()) return nullptr;
    float* const page = free_.back();
    free_.pop_back();
    return page;
  }

  void give_back(const std::vector<float*>& pages) {
    const std::lock_guard lock(mutex_);
    free_.insert(free_.end(), pages.begin(), pages.end());
  }

 private:
  void grow() {
    const Size pages = std::min(unmade_, next_slab_);
    if (pages == 0) return;
    try {
      free_.reserve(made_ + pages);  // So that giving back cannot fail.
      slabs_.emplace_back(pages * kPageValues);
    } catch (const std::bad_alloc&) {
      unmade_ = 0;
      return;
    }
    float* const slab = slabs_.back().data();
    for (Size page = pages; page-- > 0;) free_.push_back(slab + page * kPageValues);
    made_ += pages;
    unmade_ -= pages;
    next_slab_ = std::min<Size>(4 * next_slab_, 1024);
  }

  std::mutex mutex_;
  std::vector<Buffer<float>> slabs_;
  std::vector<float*> free_;
  Size made_ = 0, unmade_;
  Size next_slab_ = 16;
};

}  // namespace widemargin
