// The vector routines against scalar arithmetic.
#include <limits>

#include "kernels/kernel.hpp"
#include "simd/dispatch.hpp"
#include "testing.hpp"

namespace widemargin::testing {
namespace {

template <class Real>
constexpr double kUnit = std::numeric_limits<Real>::epsilon();

template <class Real>
std::vector<Real> draw(Index size, double low, double high) {
  std::vector<Real> values(size);
  for (Real& value : values) value = static_cast<Real>(uniform(low, high));
  return values;
}

template <class Real>
std::vector<Real> apply(const Kernel& kernel, std::vector<Real> values) {
  Real* const row = values.data();
  kernel.apply<Real>({&row, nullptr, nullptr, 1, length(values), /*holds_distances=*/false});
  return values;
}

template <class Real>
void check_elementary_functions() {
  for (const double reach : {1e-6, 1.0, 59.0}) {
    // With gamma = ln 2, the RBF kernel is 2^-distance.
    const auto x = draw<Real>(1024, 0, reach);
    const auto powers = apply<Real>({"rbf", {std::log(2.0), 0, 1}}, x);
    const auto z = draw<Real>(1024, -reach, reach);
    const auto tangents = apply<Real>({"sigmoid", {1, 0, 1}}, z);
    for (Index j = 0; j < 1024; ++j) {
      const double power = std::exp2(-double{x[j]});
      expect_near(powers[j], power, 2 * kUnit<Real> * power, "exp2");
      expect_near(tangents[j], std::tanh(double{z[j]}), 3 * kUnit<Real>, "tanh");
    }
  }
  const std::vector<Real> far(kPadding, 1e30);
  expect_near(apply<Real>({"rbf", {1, 0, 1}}, far)[0], 0, 1e-18, "exp2 far below 0");
  expect_near(apply<Real>({"sigmoid", {1, 0, 1}}, far)[0], 1, 0, "tanh far above 0");
  expect_near(apply<Real>({"matern", {1, 0, 1}}, far)[0], 0, 1e-16, "a far Matern value");
}

template <class Real>
void check_polynomials_and_their_sums() {
  for (const int degree : {0, 1, 2, 3, 6, 9}) {
    const Index height = 1 + 2 * degree, width = 2 * kPadding;
    const Kernel kernel("poly", {0.5, 0.25, degree});
    const auto row_norms = draw<double>(height, 0, 2), weights = draw<double>(height, -1, 1);
    const auto column_norms = draw<Real>(width, 0, 2);
    const Block<Real> distances(height, width);
    std::vector<double> sums(width, 1), expected = sums;
    for (Index r = 0; r < height; ++r) {
      for (Index j = 0; j < width; ++j) {
        distances[r][j] = static_cast<Real>(uniform(1, 4));
        const double dot = (row_norms[r] + column_norms[j] - distances[r][j]) / 2;
        expected[j] += weights[r] * std::pow(0.5 * dot + 0.25, degree);
      }
    }
    kernel.accumulate<Real>({distances.rows(), row_norms.data(), column_norms.data(), height, width,
                             /*holds_distances=*/true},
                            weights.data(), sums.data());
    for (Index j = 0; j < width; ++j) expect_near(sums[j], expected[j], 32 * kUnit<Real>, "a sum");
  }
}

template <class Real>
void check_the_filter() {
  for (const Index size : {1, 63, 64, 65, 200}) {
    const auto values = draw<Real>(padded(size), 0, 1);
    std::vector<Index> found(padded(size) + 1), expected;
    found.resize(simd::arithmetic<Real>().below(values.data(), size, 0.125, found.data()));
    for (Index j = 0; j < size; ++j) {
      if (values[j] <= 0.125) expected.push_back(j);
    }
    expect(found == expected, "the filter keeps the values up to its limit");
  }
}

template <class T>
void check_reader() {
  for (Index size = 1; size < 70; ++size) {
    const auto row = draw<T>(size, 0, 255);
    const auto point = draw<double>(size, 0, 255);
    std::vector<double> wide(size);
    const simd::Reader<T>& reader = simd::reader<T>();
    reader.widen(row.data(), size, wide.data());
    const auto measure = [&](Quantity quantity) {
      return reader.measure[static_cast<int>(quantity)];
    };
    double squares = 0, magnitudes = 0;
    for (Index j = 0; j < size; ++j) {
      expect(wide[j] == row[j], "widening keeps each value");
      squares += std::pow(row[j] - point[j], 2);
      magnitudes += std::abs(row[j] - point[j]);
    }
    expect_near(measure(Quantity::sqeuclidean)(row.data(), point.data(), size), squares,
                1e-14 * squares, "a sum of squares");
    expect_near(measure(Quantity::manhattan)(row.data(), point.data(), size), magnitudes,
                1e-14 * magnitudes, "a sum of magnitudes");
  }
}

// A sanitizer ends the process instead.
[[maybe_unused]] void check_a_failed_allocation() {
  Buffer<double> buffer(8, 1.5);
  for (int attempt = 0; attempt < 2; ++attempt) {
    bool has_failed = false;
    try {
      buffer.reserve(Size{1} << 59);
    } catch (const std::bad_alloc&) {
      has_failed = true;
    }
    expect(has_failed && buffer[7] == 1.5,
           "a buffer that cannot grow says so, and stays as it was");
  }
}

const Test kTests[] = {
#if !defined(WIDEMARGIN_SANITIZED)
    {"a failed allocation", check_a_failed_allocation},
#endif
    {"float32 exp2 and tanh", check_elementary_functions<float>},
    {"float64 exp2 and tanh", check_elementary_functions<double>},
    {"float32 polynomials", check_polynomials_and_their_sums<float>},
    {"float64 polynomials", check_polynomials_and_their_sums<double>},
    {"float32 filter", check_the_filter<float>},
    {"reading bytes", check_reader<std::uint8_t>},
    {"reading float32", check_reader<float>},
    {"reading float64", check_reader<double>},
};

}  // namespace
}  // namespace widemargin::testing
