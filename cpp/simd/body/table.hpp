// Fills the table from an instruction set's integer formats and its tile.
#pragma once

#include "simd/body/bits.hpp"
#include "simd/body/columns.hpp"
#include "simd/body/products.hpp"
#include "simd/body/selection.hpp"
#include "simd/body/sparse.hpp"
#include "simd/body/tiles.hpp"

namespace widemargin::simd {
namespace {

template <class Real>
constexpr Arithmetic<Real> kArithmetic{
    add_scaled<Real>, add_sparse<Real>, advance<Real>,    partner<Real>,     below<Real>,
    below_each<Real>, minimum<Real>,    sparse_dot<Real>, sparse_dots<Real>, sparse_axpys<Real>};

template <class T>
constexpr Reader<T> kReader{
    widen<T>,
    {measure<Quantity::dot, T>, measure<Quantity::sqeuclidean, T>, measure<Quantity::manhattan, T>,
     measure<Quantity::chi2, T>, measure<Quantity::chebyshev, T>}};

template <Shape kShape>
constexpr Routines table(const char* name, const IntegerProducts& integers) {
  using enum Quantity;
  return {
      .name = name,
      .vector_bytes = WIDEMARGIN_VECTOR_BYTES,
      .bits = kBits,
      .integers = integers,
      .floats = {product<Reals<float, dot, kShape>>(), product<Reals<float, dot, kShape>>(),
                 product<Reals<float, manhattan, kShape>>(), product<Reals<float, chi2, kShape>>(),
                 product<Reals<float, chebyshev, kShape>>()},
      .doubles = {product<Reals<double, dot, kShape>>(),
                  product<Reals<double, sqeuclidean, kShape, true>>(),
                  product<Reals<double, manhattan, kShape, true>>(),
                  product<Reals<double, chi2, kShape, true>>(),
                  product<Reals<double, chebyshev, kShape>>()},
      .unweighted_squares = product<Reals<double, sqeuclidean, kShape>>(),
      .float32 = kArithmetic<float>,
      .float64 = kArithmetic<double>,
      .read_uint8 = kReader<std::uint8_t>,
      .read_float32 = kReader<float>,
      .read_float64 = kReader<double>,
      .columns = {scale, extend, misfit, subtract, narrow, clamp, quantise, nonzero, cancelled,
                  combine_lines, measure<dot, double>, add_scaled<double>, rotate},
      .tiles = {sum_tile<dot>, kDistance<manhattan>, kDistance<sqeuclidean>}};
}

}  // namespace
}  // namespace widemargin::simd
