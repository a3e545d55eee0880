// Passes along one row. Those without a sum are left to the compiler to vectorise.
#pragma once

#include "simd/body/vectors.hpp"

namespace widemargin::simd {
namespace {

template <class T>
void widen(const T* __restrict row, Index size, double* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = row[j];
}

// The sum of term(a[j], b[j]), in an order that depends on the size alone.
template <class T, class Term>
double sum_of(const T* a, const double* b, Index size, Term term) {
  constexpr int kStep = kLanes<double>;
  Vector<double> even{}, odd{};
  Index j = 0;
  for (; j + 2 * kStep <= size; j += 2 * kStep) {
    even += term(load_as<double>(a + j), load(b + j));
    odd += term(load_as<double>(a + j + kStep), load(b + j + kStep));
  }
  double sum = total<double>(even + odd);
  for (; j < size; ++j) sum += term(static_cast<double>(a[j]), b[j]);
  return sum;
}

template <class T>
double sum_of_squares(const T* row, const double* point, Index size) {
  return sum_of(row, point, size, [](auto a, auto b) { return (a - b) * (a - b); });
}

template <class T>
double sum_of_magnitudes(const T* row, const double* point, Index size) {
  return sum_of(row, point, size, [](auto a, auto b) { return max(a - b, b - a); });
}

double dot(const double* a, const double* b, Index size) {
  return sum_of(a, b, size, [](auto x, auto y) { return x * y; });
}

void measure_strip(const double* strip, const double* point, Index size, double* out) {
  constexpr int kVectors = kPointStrip / kLanes<double>;
  Vector<double> sums[kVectors] = {};
  for (Index j = 0; j < size; ++j, strip += kPointStrip) {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      const Vector<double> difference = load(strip + v * kLanes<double>) - point[j];
      sums[v] += difference * difference;
    }
  }
  __builtin_memcpy(out, sums, sizeof sums);
}

void axpy(double weight, const double* __restrict x, double* __restrict y, Index size) {
  for (Index j = 0; j < size; ++j) y[j] += weight * x[j];
}

void rotate(double c, double s, double* __restrict x, double* __restrict y, Index size) {
  for (Index j = 0; j < size; ++j) {
    const double a = x[j], b = y[j];
    x[j] = c * a + s * b;
    y[j] = c * b - s * a;
  }
}

void scale(const std::uint8_t* __restrict row, Index size, const double* __restrict origin,
           const double* __restrict unit, const double* __restrict base, double* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = (row[j] - origin[j]) / unit[j] + base[j];
}

void extend(const double* __restrict row, Index size, double* __restrict low,
            double* __restrict high, double* __restrict sum) {
  for (Index j = 0; j < size; ++j) {
    low[j] = min(row[j], low[j]);
    high[j] = max(row[j], high[j]);
    sum[j] += row[j];
  }
}

// Adding this rounds a smaller number to a whole one, which is then in the low bits.
constexpr double kRounder = 0x1.8p52;

void misfit(const double* __restrict row, Index size, const double* __restrict origin, double step,
            double* __restrict worst) {
  const double per_step = 1 / step;
  for (Index j = 0; j < size; ++j) {
    const double offset = row[j] - origin[j];
    const double level = (offset * per_step + kRounder) - kRounder;
    worst[j] = max(__builtin_fabs(offset - level * step), worst[j]);
  }
}

void quantise(const double* __restrict row, Index size, const double* __restrict origin,
              double step, std::uint8_t* __restrict levels) {
  const double per_step = 1 / step;
  for (Index j = 0; j < size; ++j) {
    levels[j] = bit_cast<std::uint64_t>((row[j] - origin[j]) * per_step + kRounder) & 0xff;
  }
}

}  // namespace
}  // namespace widemargin::simd
