// NumPy arrays to views, and vectors to NumPy arrays, without copies.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <limits>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/buffer.hpp"

namespace widemargin::bindings {

namespace nb = nanobind;
using namespace nb::literals;

template <class T, int kDimensions = 1>
using In = nb::ndarray<const T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

template <class T>
using Out = nb::ndarray<nb::numpy, T>;

template <class T>
std::span<const T> view(const In<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
Out<T> to_numpy(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  auto* const kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return {kept->data(), shape, owner};
}

template <class T>
Out<T> to_numpy(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

// The engine trusts its input, so whatever it will use as an index is checked on the way in.
inline void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

// Leaves room to pad rows, and for two variables on each.
inline Index extent(std::size_t size) {
  require(size < std::numeric_limits<Index>::max() / 4, "a matrix is too large");
  return static_cast<Index>(size);
}

bool has_shape(const auto& array, Size height, Size width) {
  return std::cmp_equal(array.shape(0), height) && std::cmp_equal(array.shape(1), width);
}

inline bool all_within(std::span<const Index> values, Index lowest, Index end) {
  return std::ranges::all_of(values, [=](Index value) { return lowest <= value && value < end; });
}

// Whether these are the row starts of compressed sparse rows with `size` entries.
inline bool are_starts(std::span<const std::int64_t> starts, std::size_t size) {
  return !starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) &&
         static_cast<std::size_t>(starts.back()) == size;
}

}  // namespace widemargin::bindings
