// The table of vector routines that each instruction set fills in.
//
// This header is compiled with every instruction set's flags, so it holds plain data only: the
// linker could keep the AVX copy of an inline function and hand it to a processor without AVX.
#pragma once

#include "base/types.hpp"

namespace widemargin::simd {

// A few rows as words, each of which holds one or more features.
struct Batch {
  const void* const* words;
  const std::uint64_t* const* nonzero;  // one bit for each word; only for overlaps
  const void* terms;                    // one word for each row; only for overlaps
  Index size;
};

// Rows transposed in strips of `Product::strip`, so that a vector holds one word of many rows.
struct Strips {
  const void* words;
  const void* terms;      // one word for each row; only for overlaps
  const double* weights;  // one for each word; only in float64
  double scale;
  Index width;  // in words
  Index size;
};

// out[r][j] = the quantity between row r of the batch and row j of the strips, for j up to the
// padded size. No value depends on which others are computed with it.
template <class Real>
using Measure = void(const Batch&, const Strips&, Real* const* out);

// An overlap gives scale * (term + term - 2 * the sum over words), and skips words that are zero.
// Every other product sums the quantity's own terms.
struct Product {
  int features_per_word;
  int strip;
  bool signed_strips;          // the strips hold each byte less 128
  float cycles_per_word;       // for one value: empirical, and used only to choose among routines
  Measure<float>* to_float;    // null for float64 words
  Measure<double>* to_double;  // null for float32 words
};

// Overlaps of whole numbers, which are exact.
struct IntegerProducts {
  Product small;   // products of levels to 127
  Product bytes;   // products of levels to 255
  Product minima;  // the lesser of two levels to 255
};

// What a step of SMO reads, for a multiple of `kLineLanes` variables. A barrier is 0 where a
// variable can move that way, else infinity.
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

// A row's sparse columns against those of a panel: own + owns[j] + factor * overlaps[j].
struct SparseTerms {
  double own;
  const double* owns;
  double factor;
  double* overlaps;
  Index size;
};

// A sum below this share of own + owns[j] has lost too many digits.
inline constexpr double kCancelled = 0x1p-12;

// The values in a cache line.
template <class Real>
inline constexpr int kLineLanes = 64 / sizeof(Real);

template <class Real>
struct Arithmetic {
  // sums += weight * values
  void (*add_scaled)(double weight, const Real* values, double* sums, Index size);
  // out += the terms. It clears their overlaps.
  void (*add_sparse)(const SparseTerms&, Real* out);
  // gradient += step * (rising - falling), and the extremes of the result.
  Extremes (*advance)(const Gradient<Real>&, Real step, const Real* rising, const Real* falling);
  // The variable whose fall, against the rise of variable i, lowers the objective most.
  Index (*partner)(const Gradient<Real>&, Index i, const Real* row, const Real* diagonal);
  // Writes the positions of the values that are at most `limit`, and returns their number.
  Index (*below)(const Real* values, Index size, Real limit, Index* positions);
  // The same, with a limit for each value.
  Index (*below_each)(const Real* values, Index size, const Real* limits, Index* positions);
  Real (*minimum)(const Real* values, Index size);
  // A sparse row times a vector, and times `kLineLanes` vectors that are stored side by side.
  void (*sparse_dot)(const Index* columns, const Real* values, Index size, const Real* vector,
                     Real* out);
  void (*sparse_dots)(const Index* columns, const Real* values, Index size, const Real* vectors,
                      Real* out);
  // Adds a multiple of a sparse row to each of those vectors.
  void (*sparse_axpys)(const Index* columns, const Real* values, Index size, const Real* factors,
                       Real* vectors);
};

// Passes over one dense row of the caller's type. Sizes need no padding.
template <class T>
struct Reader {
  void (*widen)(const T* row, Index size, double* out);
  // Each quantity between a row and a point.
  double (*measure[kComputedQuantities])(const T* row, const double* point, Index size);
};

struct LevelSums {
  std::uint64_t levels, squares;
};

// Passes over one widened row. Sizes need no padding.
struct Columns {
  // out = (row - origin) / unit + base
  void (*scale)(const std::uint8_t* row, Index size, const double* origin, const double* unit,
                const double* base, double* out);
  void (*extend)(const double* row, Index size, double* low, double* high, double* sum);
  // worst = max(worst, the distance from row - origin to a multiple of step)
  void (*misfit)(const double* row, Index size, const double* origin, double step, double* worst);
  void (*subtract)(const double* row, Index size, const double* origin, double* out);
  void (*narrow)(const double* row, Index size, double factor, float* out);
  // out = row + shift, held between 0 and `top`
  void (*clamp)(const float* row, Index size, double shift, double top, double* out);
  // Writes the nearest level from 0 to `top`, and leaves each offset's excess over it.
  LevelSums (*quantise)(double* offsets, Index size, double step, double top, std::uint8_t* levels);
  // One bit for each of up to 64 words.
  std::uint64_t (*nonzero)(const std::uint32_t* words, Index size);
  // Writes the positions of the sums that have cancelled, and returns their number.
  Index (*cancelled)(const SparseTerms&, Index* positions);
  // out = the sum over k of factors[k] * lines[numbers[k]], over a padded size.
  void (*combine_lines)(const Index* numbers, const double* factors, Index count,
                        const double* const* lines, Index size, double* out);
  double (*dot)(const double* a, const double* b, Index size);
  // y += weight * x
  void (*axpy)(double weight, const double* x, double* y, Index size);
  // (x, y) = (c x + s y, c y - s x)
  void (*rotate)(double c, double s, double* x, double* y, Index size);
};

struct Strided {
  const float* values;
  Size stride;
};

inline constexpr Index kTileRows = 6, kPulledRows = 4;

// out[r][j] = factor * the sum over k of a term in a[k][r] and b[k][j], for two vectors of j.
struct TileSum {
  Strided a, b;
  float* out;
  Size stride;
  Index height;  // of which at most `kTileRows` are written
  Index depth;
  float factor;
  bool adds;  // to what `out` holds
};

using SumTile = void(const TileSum&);

inline constexpr Index kQueriesAtOnce = 4, kStripRows = 32;

// Float64 distances from one query, or from `kQueriesAtOnce`, to a padded number of rows. A half is
// that of a row's sum, or of its squares' sum for the squared distance.
struct Overlaps {
  const double *queries, *query_halves;
  const float* strips;  // [strip][column][row within the strip]
  const double* halves;
  Index width, height;
  double* const* out;
};

struct Distance {
  void (*to_one)(const Overlaps&);
  void (*to_several)(const Overlaps&);
  SumTile* sum;
  // For `kPulledRows` values of i from `top`, and each j below `end`, adds weights[i - top][j]
  // times x[i] - x[j], or its sign, to gradient[i], and takes it from gradient[j]. It reads whole
  // vectors, in which the weights outside i < j < end must be 0.
  void (*pull)(Strided weights, const float* x, Index top, Index end, float* gradient);
};

struct Tiles {
  SumTile* products;
  Distance manhattan, sqeuclidean;
};

struct Routines {
  const char* name;
  int vector_bytes;
  Product bits;  // products of levels 0 and 1, whose strips are those of body/bits.hpp
  IntegerProducts integers;
  // By quantity. The dot product and the squared distance are one overlap.
  Product floats[kComputedQuantities];
  Product doubles[kComputedQuantities];
  // The squared distance, where weights would cost a third operation.
  Product unweighted_squares;
  Arithmetic<float> float32;
  Arithmetic<double> float64;
  Reader<std::uint8_t> read_uint8;
  Reader<float> read_float32;
  Reader<double> read_float64;
  Columns columns;
  Tiles tiles;
};

extern const Routines kPortable, kAvx2, kAvx512, kNeon;
extern const IntegerProducts kAvx512Vnni;

}  // namespace widemargin::simd
