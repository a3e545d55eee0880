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

  double squared_distance(Index row, const Table& others, Index other) const {
    double sum = 0;
    for (Index c = 0; c < width; ++c) {
      const double difference = values[row * width + c] - others.values[other * width + c];
      sum += difference * difference;
    }
    return sum;
  }

  Index height, width;
  std::vector<double> values;
};

inline std::vector<Index> numbers_below(Index count) {
  std::vector<Index> numbers;
  for (Index i = 0; i < count; ++i) numbers.push_back(i);
  return numbers;
}

}  // namespace widemargin::testing
