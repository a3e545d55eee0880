#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "base/expects.hpp"
#include "base/types.hpp"

namespace widemargin {

constexpr Index ceil_div(Index count, Index step) { return count / step + (count % step != 0); }
constexpr Index padded(Index count) { return ceil_div(count, kPadding) * kPadding; }

template <class Range>
Index length(const Range& range) {
  return static_cast<Index>(range.size());
}

// Piece number `piece` of `values`, cut into pieces of `size`.
template <class T>
std::span<const T> piece_of(std::span<const T> values, Index piece, Index size) {
  const Size first = Size{piece} * size;
  return values.subspan(first, std::min<Size>(size, std::ssize(values) - first));
}

// Starts to load `count` values into the second-level cache.
template <class T>
void prefetch(const T* values, Size count) {
  for (Size j = 0; j < count; j += 64 / sizeof(T)) __builtin_prefetch(values + j, 0, 2);
  asm volatile("");  // GCC drops the calls to a function that does nothing but prefetch.
}

// first, first + 1, ..., end - 1
inline std::vector<Index> numbers(Index first, Index end) {
  std::vector<Index> all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

// Uninitialised memory on a cache line, and on huge pages when it is large.
class Memory {
 public:
  Memory() = default;
  explicit Memory(Size bytes);
  void* get() const { return start_; }

 private:
  std::unique_ptr<std::byte[]> block_;
  void* start_ = nullptr;
};

// An uninitialised array for the vector routines.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Size size) { reserve(size); }
  Buffer(Size size, T value) : Buffer(size) { std::fill_n(data(), size, value); }

  // Makes room for `size` values. Growing discards the contents, and a failure changes nothing.
  void reserve(Size size) {
    if (size <= capacity_) return;
    const Size capacity = std::max(size, capacity_ + capacity_ / 2);
    memory_ = Memory(capacity * static_cast<Size>(sizeof(T)));
    capacity_ = capacity;
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  T& operator[](Size i) const { return data()[i]; }

 private:
  Memory memory_;
  Size capacity_ = 0;
};

// Scratch rows of equal, padded width, with a pointer to each.
template <class T>
class Block {
 public:
  Block() = default;
  Block(Index height, Index width) { reshape(height, width); }

  void reshape(Index height, Index width) {
    // One more cache line keeps the rows of a power-of-two width out of each other's cache sets.
    stride_ = padded(width) + 64 / sizeof(T);
    values_.reserve(height * stride_);
    rows_.resize(height);
    for (Index i = 0; i < height; ++i) rows_[i] = values_.data() + i * stride_;
  }

  T* operator[](Index row) const { return rows_[row]; }
  Size stride() const { return stride_; }
  T* const* rows() const { return rows_.data(); }

 private:
  Buffer<T> values_;
  std::vector<T*> rows_;
  Size stride_ = 0;
};

}  // namespace widemargin
