// The table of vector routines that each instruction set fills in.
//
// This header is compiled with every instruction set's flags, so it holds plain data only: the
// linker could keep the AVX copy of an inline function and hand it to a processor without AVX.
#pragma once

#include "base/types.hpp"

namespace widemargin::simd {

// Rows as words, each of which holds one or more features.
struct CodedRows {
  const void* words;             // `width` for each row
  const std::uint64_t* nonzero;  // one bit for each word of each row
  const void* terms;             // one word for each row: its own part of a squared distance
  const double* extras;          // added to each row's distances after scaling
  Index width;
  double scale;
};

// Rows transposed in strips of `Product::strip`, so that a vector holds one word of many rows.
template <class Real>
struct Strips {
  const void* words;
  const void* terms;
  const Real* extras;
  Index size;
};

// out[r][j] = the squared distance from rows[r] to row j of the strips. No value depends on which
// others are computed with it.
template <class Real>
using Distances = void(const CodedRows& coded, const Index* rows, Index count,
                       const Strips<Real>& strips, Real* const* out);

struct Product {
  int features_per_word;
  int word_bytes;
  int strip;
  bool signed_strips;     // the strips hold each byte less 128
  float cycles_per_word;  // for one distance: empirical, and used only to choose among routines
  Distances<float>* to_float;
  Distances<double>* to_double;
};

// Each kernel as a function of the squared distance d and of x.y = (|x|^2 + |y|^2 - d) / 2.
enum class KernelKind {
  linear,       // -d / 2: the terms in |x|^2 and |y|^2 are left to the intercept
  polynomial,   // (gamma x.y + coef0)^degree
  rbf,          // exp(-gamma d)
  sigmoid,      // tanh(gamma x.y + coef0)
  precomputed,  // the value as given
};

struct Kernel {
  KernelKind kind;
  double gamma;
  double coef0;
  int degree;
};

// Squared distances, with half the squared norm of the point behind each row and column.
template <class Real>
struct DistanceBlock {
  Real* const* rows;
  const double* row_halves;
  const Real* column_halves;
  Index height;
  Index width;
};

// What a step of SMO reads. A barrier is 0 where a variable can move that way, else infinity.
template <class Real>
struct Gradient {
  Real* values;
  const Real* up_barrier;
  const Real* down_barrier;
  Index size;
};

// Stands in for the curvature along a step where the kernel gives none, or a negative one.
inline constexpr double kLeastCurvature = 1e-12;

struct Extremes {
  Index lowest;  // the least gradient among the variables that can rise
  double gap;    // from there to the greatest among those that can fall
};

template <class Real>
struct Arithmetic {
  // Turns distances into kernel values in place.
  void (*apply)(const Kernel&, const DistanceBlock<Real>&);
  // sums[j] += sum over r of weights[r] K(r, j)
  void (*accumulate)(const Kernel&, const DistanceBlock<Real>&, const double* weights,
                     double* sums);
  // sums += weight * values
  void (*add_scaled)(double weight, const Real* values, double* sums, Index size);
  // gradient += step * (rising - falling), and the extremes of the result.
  Extremes (*advance)(const Gradient<Real>&, Real step, const Real* rising, const Real* falling);
  // The variable whose fall, against the rise of variable i, lowers the objective most.
  Index (*partner)(const Gradient<Real>&, Index i, const Real* row, const Real* diagonal);
  // Writes the positions of the values that are at most `limit`, and returns their number.
  Index (*below)(const Real* values, Index size, Real limit, Index* positions);
  Real (*minimum)(const Real* values, Index size);
};

// Passes over one dense row of the caller's type. Sizes need no padding.
template <class T>
struct Reader {
  void (*widen)(const T* row, Index size, double* out);
  // Of the differences from a point.
  double (*sum_of_squares)(const T* row, const double* point, Index size);
  double (*sum_of_magnitudes)(const T* row, const double* point, Index size);
};

inline constexpr Index kPointStrip = 32;

// Passes over one widened row. Sizes need no padding.
struct Columns {
  // out = (row - origin) / unit + base
  void (*scale)(const std::uint8_t* row, Index size, const double* origin, const double* unit,
                const double* base, double* out);
  void (*extend)(const double* row, Index size, double* low, double* high, double* sum);
  // worst = max(worst, the distance from row - origin to a multiple of step)
  void (*misfit)(const double* row, Index size, const double* origin, double step, double* worst);
  void (*quantise)(const double* row, Index size, const double* origin, double step,
                   std::uint8_t* levels);
  double (*dot)(const double* a, const double* b, Index size);
  // The squared distances from a point to `kPointStrip` others, which are stored transposed.
  void (*measure_strip)(const double* strip, const double* point, Index size, double* out);
  // y += weight * x
  void (*axpy)(double weight, const double* x, double* y, Index size);
  // (x, y) = (c x + s y, c y - s x)
  void (*rotate)(double c, double s, double* x, double* y, Index size);
};

struct Routines {
  const char* name;
  Product bits;     // levels 0 and 1
  Product small;    // levels to 127
  Product bytes;    // levels to 255
  Product floats;   // |x|^2 + |y|^2 - 2 x.y in float32
  Product doubles;  // the sum of squared differences in float64
  Arithmetic<float> float32;
  Arithmetic<double> float64;
  Reader<std::uint8_t> read_uint8;
  Reader<float> read_float32;
  Reader<double> read_float64;
  Columns columns;
};

extern const Routines kPortable, kAvx2, kAvx512, kNeon;

}  // namespace widemargin::simd
