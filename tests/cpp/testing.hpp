#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "gram/matrix.hpp"

namespace widemargin::testing {

// Defining one adds it to the tests that run with each instruction set.
struct Test {
  Test(const char* name, void (*body)());
};

inline void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(claim);
}

void expect_near(double found, double expected, double tolerance, const char* what);

// Each test starts from the same seed.
double uniform(double low, double high);

// Rows that own their values.
struct Table {
  template <class Draw>
  Table(Index height, Index width, Draw draw) : height(height), width(width) {
    for (Index i = 0; i < height * width; ++i) values.push_back(draw(i / width, i % width));
  }

  Matrix matrix() const { return {Dense<double>{values.data()}, height, width}; }

  // By the definition.
  double measure(Quantity quantity, Index row, const Table& others, Index other) const {
    double sum = 0;
    for (Index c = 0; c < width; ++c) {
      const double x = values[row * width + c], z = others.values[other * width + c];
      if (quantity == Quantity::dot) sum += x * z;
      if (quantity == Quantity::sqeuclidean) sum += (x - z) * (x - z);
      if (quantity == Quantity::manhattan) sum += std::abs(x - z);
      if (quantity == Quantity::chi2 && x != z) sum += (x - z) * (x - z) / (x + z);
      if (quantity == Quantity::chebyshev) sum = std::max(sum, std::abs(x - z));
    }
    return sum;
  }

  Index height, width;
  std::vector<double> values;
};

}  // namespace widemargin::testing
