// What the engine knows of a kernel. Like simd/routines.hpp, this holds plain data only.
#pragma once

#include "base/types.hpp"

namespace widemargin::kernels {

struct Parameters {
  double gamma;
  double coef0;
  int degree;
};

// The pairs of rows that a kernel is applied to.
struct Range {
  double size;                // the greatest distance, or for a dot product the greatest |x| |z|
  double least_squared_norm;  // above zero; only for a dot product
};

// Bounds over a range, for a kernel f of a base value v. They turn an error in v into one in f.
struct Sensitivity {
  double magnitude;  // of f
  double slope;      // of f'
  double log_slope;  // of f' times the size of v, which covers rounding in f's own argument too
  // Whether |f'| is at most slope * f, and what `log_slope` bounds at most 2 log_slope sqrt(f).
  bool decays = false;
};

// Values of a base quantity. Kernels on the dot product may read each row's x.x too.
template <class Real>
struct BaseBlock {
  Real* const* rows;
  const double* row_norms;
  const Real* column_norms;
  Index height;
  Index width;
  // The rows hold squared distances d, which stand for x.z = (x.x + z.z - d) / 2.
  bool holds_distances;
};

template <class Real>
struct Evaluators {
  // Turns base values into kernel values in place, up to the padded width or for only a few.
  void (*apply)(const Parameters&, const BaseBlock<Real>&);
  // sums[j] += sum over r of weights[r] K(r, j), up to the padded width.
  void (*accumulate)(const Parameters&, const BaseBlock<Real>&, const double* weights,
                     double* sums);
};

// `accumulate` sums so many terms in the block's own precision, and those sums in float64.
inline constexpr Index kGroup = 8;

struct Routines {
  const char* name;
  Quantity quantity;
  Sensitivity (*sensitivity)(const Parameters&, const Range&);
  Evaluators<float> float32;
  Evaluators<double> float64;
};

// Every kernel, compiled for vectors of so many bytes. The last entry has no name.
template <int kVectorBytes>
const Routines* compiled();

}  // namespace widemargin::kernels
