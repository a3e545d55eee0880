// Vectors of WIDEMARGIN_VECTOR_BYTES, which the build defines, through GCC's and Clang's
// extensions.
//
// Every file in this folder is compiled once for each instruction set. All of it has internal
// linkage and none of it uses the standard library, so no copy can stand in for another.
#pragma once

#include "simd/routines.hpp"

namespace widemargin::simd {
namespace {

template <class T, int kCount>
struct VectorOf {
  typedef T type __attribute__((vector_size(kCount * sizeof(T))));
};

template <class T>
constexpr int kLanes = WIDEMARGIN_VECTOR_BYTES / sizeof(T);

template <class T, int kCount = kLanes<T>>
using Vector = typename VectorOf<T, kCount>::type;

// The integer vector that a comparison gives.
template <class T>
using Mask = decltype(Vector<T>{} < Vector<T>{});

template <class T>
Vector<T> load(const T* address) {
  Vector<T> value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void store(T* address, Vector<T> value) {
  __builtin_memcpy(address, &value, sizeof value);
}

// Reads as many values as a vector of `To` holds.
template <class To, class From>
Vector<To> load_as(const From* address) {
  Vector<To> value;
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes<To>; ++lane) value[lane] = static_cast<To>(address[lane]);
  return value;
}

// Calls take(first lane, vector) for each vector of `To` that the values fill. GCC would pass a
// vector of twice the width through memory.
template <class To, class From, class Take>
[[gnu::always_inline]] inline void convert(Vector<From> values, Take take) {
  if constexpr (sizeof(To) == sizeof(From)) {
    take(0, __builtin_convertvector(values, Vector<To>));
  } else {
    Vector<To> low{}, high{};
#pragma GCC unroll 8
    for (int k = 0; k < kLanes<To>; ++k) low[k] = values[k], high[k] = values[kLanes<To> + k];
    take(0, low);
    take(kLanes<To>, high);
  }
}

constexpr Size round_up(Size size, Size step) { return (size + step - 1) / step * step; }

// Writes zeros from `first`, a multiple of the lanes, to the padded size.
template <class T>
void clear_padding(T* values, Size first) {
  for (; first % kPadding != 0; first += kLanes<T>) store(values + first, Vector<T>{});
}

template <class T>
Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <class To, class From>
To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

template <class V>
V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
V max(V a, V b) {
  return a > b ? a : b;
}

// The same in one instruction. Given a constant, GCC would compare and blend.
template <class T>
Vector<T> at_least(Vector<T> a, T floor) {
#ifdef __AVX__
  if constexpr (sizeof(T) == 4) asm("vmaxps %2, %1, %0" : "=v"(a) : "v"(a), "vm"(splat(floor)));
  if constexpr (sizeof(T) == 8) asm("vmaxpd %2, %1, %0" : "=v"(a) : "v"(a), "vm"(splat(floor)));
  return a;
#else
  return max(a, splat(floor));
#endif
}

template <class T>
T magnitude(T value) {
  return max(value, -value);
}

template <class T>
Vector<T> magnitude(Vector<T> value) {
  return bit_cast<Vector<T>>(bit_cast<Mask<T>>(value) & ~bit_cast<Mask<T>>(splat(-T{})));
}

// Folds the lanes of a vector by halves.
template <class T, int kCount = kLanes<T>, class Combine>
T fold(Vector<T, kCount> lanes, Combine combine) {
  if constexpr (kCount == 2) {
    return combine(lanes[0], lanes[1]);
  } else {
    Vector<T, kCount / 2> halves[2];
    __builtin_memcpy(halves, &lanes, sizeof lanes);
    return fold<T, kCount / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class T>
T least(Vector<T> lanes) {
  return fold<T>(lanes, [](auto a, auto b) { return min(a, b); });
}

template <class T>
T greatest(Vector<T> lanes) {
  return fold<T>(lanes, [](auto a, auto b) { return max(a, b); });
}

template <class T>
T total(Vector<T> lanes) {
  return fold<T>(lanes, [](auto a, auto b) { return a + b; });
}

// One bit for each lane in which a is at most b.
template <class T>
std::uint64_t at_most(Vector<T> a, Vector<T> b) {
#if defined(__AVX512F__) && WIDEMARGIN_VECTOR_BYTES == 64
  constexpr int kLessOrEqual = 2, kAnyRounding = 4;
  if constexpr (sizeof(T) == 4)
    return __builtin_ia32_cmpps512_mask(a, b, kLessOrEqual, -1, kAnyRounding);
  else
    return __builtin_ia32_cmppd512_mask(a, b, kLessOrEqual, -1, kAnyRounding);
#elif defined(__AVX__) && WIDEMARGIN_VECTOR_BYTES == 32
  if constexpr (sizeof(T) == 4)
    return __builtin_ia32_movmskps256(bit_cast<Vector<T>>(a <= b));
  else
    return __builtin_ia32_movmskpd256(bit_cast<Vector<T>>(a <= b));
#else
  std::uint64_t bits = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) bits |= std::uint64_t{a[lane] <= b[lane]} << lane;
  return bits;
#endif
}

template <class T>
constexpr T kInfinity = static_cast<T>(__builtin_inf());

}  // namespace
}  // namespace widemargin::simd
