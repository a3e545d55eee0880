// Fills the table from an instruction set's formats.
#pragma once

#include "simd/body/columns.hpp"
#include "simd/body/kernels.hpp"
#include "simd/body/products.hpp"
#include "simd/body/selection.hpp"

namespace widemargin::simd {
namespace {

template <class Real>
constexpr Arithmetic<Real> kArithmetic{apply<Real>,   accumulate<Real>, add_scaled<Real>,
                                       advance<Real>, partner<Real>,    below<Real>,
                                       minimum<Real>};

template <class T>
constexpr Reader<T> kReader{widen<T>, sum_of_squares<T>, sum_of_magnitudes<T>};

template <class Bits, class Small, class Bytes, class Singles, class Differences>
constexpr Routines table(const char* name) {
  return {.name = name,
          .bits = product<Bits>(),
          .small = product<Small>(),
          .bytes = product<Bytes>(),
          .floats = product<Singles>(),
          .doubles = product<Differences>(),
          .float32 = kArithmetic<float>,
          .float64 = kArithmetic<double>,
          .read_uint8 = kReader<std::uint8_t>,
          .read_float32 = kReader<float>,
          .read_float64 = kReader<double>,
          .columns = {scale, extend, misfit, quantise, dot, measure_strip, axpy, rotate}};
}

}  // namespace
}  // namespace widemargin::simd
