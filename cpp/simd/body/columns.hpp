// Passes along one row. Those without a sum are left to the compiler to vectorise.
#pragma once

#include "simd/body/terms.hpp"

namespace widemargin::simd {
namespace {

template <class T>
void widen(const T* __restrict row, Index size, double* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = row[j];
}

// The order of the terms depends on the size alone.
template <Quantity kQuantity, class T>
double measure(const T* a, const double* b, Index size) {
  constexpr int kStep = kLanes<double>;
  const auto join = [](auto x, auto y) { return combine<kQuantity>(x, y); };
  const auto terms = [=](Index j) {
    return term<kQuantity, double>(load_as<double>(a + j), load(b + j));
  };
  Vector<double> even{}, odd{};
  Index j = 0;
  for (; j + 2 * kStep <= size; j += 2 * kStep) {
    even = join(even, terms(j));
    odd = join(odd, terms(j + kStep));
  }
  double sum = fold<double>(join(even, odd), join);
  for (; j < size; ++j) sum = join(sum, term<kQuantity, double, double>(a[j], b[j]));
  return sum;
}

template <class Real>
void add_scaled(double weight, const Real* __restrict values, double* __restrict sums, Index size) {
  for (Index j = 0; j < size; ++j) sums[j] += weight * values[j];
}

template <class Real>
void add_sparse(const SparseTerms& terms, Real* __restrict out) {
  const auto [own, owns, factor, overlaps, size] = terms;
  for (Index j = 0; j < size; ++j)
    out[j] += static_cast<Real>(own + owns[j] + factor * overlaps[j]);
  for (Index j = 0; j < size; ++j) overlaps[j] = 0;
}

void combine_lines(const Index* numbers, const double* factors, Index count,
                   const double* const* lines, Index size, double* out) {
  constexpr int kVectors = 8, kStep = kLanes<double>;
  for (Index j = 0; j < size; j += kVectors * kStep) {
    Vector<double> sums[kVectors] = {};
    for (Index k = 0; k < count; ++k) {
      const double* const line = lines[numbers[k]] + j;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[v] += factors[k] * load(line + v * kStep);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) store(out + j + v * kStep, sums[v]);
  }
}

void subtract(const double* __restrict row, Index size, const double* __restrict origin,
              double* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = row[j] - origin[j];
}

void narrow(const double* __restrict row, Index size, double factor, float* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = static_cast<float>(row[j] * factor);
}

void clamp(const float* __restrict row, Index size, double shift, double top,
           double* __restrict out) {
  for (Index j = 0; j < size; ++j) out[j] = min(max(row[j] + shift, 0.0), top);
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

LevelSums quantise(double* __restrict offsets, Index size, double step, double top,
                   std::uint8_t* __restrict levels) {
  const double per_step = 1 / step;
  for (Index j = 0; j < size; ++j) {
    const double rounded = min(max(offsets[j] * per_step, 0.0), top) + kRounder;
    levels[j] = bit_cast<std::uint64_t>(rounded) & 0xff;
    offsets[j] -= (rounded - kRounder) * step;
  }
  LevelSums total{};
  // So many squares fit in 32 bits.
  constexpr Index kRun = 1 << 16;
  for (Index first = 0; first < size; first += kRun) {
    std::uint32_t sum = 0, squares = 0;
    for (Index j = first; j < min(first + kRun, size); ++j) {
      sum += levels[j];
      squares += levels[j] * levels[j];
    }
    total.levels += sum;
    total.squares += squares;
  }
  return total;
}

std::uint64_t nonzero(const std::uint32_t* words, Index size) {
  std::uint64_t mask = 0;
  for (Size bit = 0; bit < size; ++bit) mask |= std::uint64_t{words[bit] != 0} << bit;
  return mask;
}

}  // namespace
}  // namespace widemargin::simd
