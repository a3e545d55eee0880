// The table model's arithmetic against its definition, at sizes around the tiles' edges.
#include "kernels/dense_expansion.hpp"
#include "ridge/batch.hpp"
#include "testing.hpp"

namespace widemargin::testing {
namespace {

double kernel_value(bool is_smooth, const Table& table, Index row, const Table& others,
                    Index other) {
  if (!is_smooth) return std::exp(-table.measure(Quantity::manhattan, row, others, other));
  const double r = std::sqrt(3 * table.measure(Quantity::sqeuclidean, row, others, other));
  return (1 + r) * std::exp(-r);
}

Table points(Index height, Index width) {
  return {height, width, [](Index, Index) { return static_cast<float>(uniform(0, 1)); }};
}

const Test kInverse("a small matrix times its inverse is the identity", [] {
  for (const Index size : {1, 5, 6, 7, 33, 64, 70}) {
    const Table table = points(size, 3);
    const auto entry = [&](Index i, Index j) {
      return kernel_value(false, table, i, table, j) + (i == j);
    };
    const ridge::Floats a(size, size), w(size, size);
    for (Index i = 0; i < size * size; ++i) a[i / size][i % size] = entry(i / size, i % size);
    ridge::invert(a, w, size);
    for (Index i = 0; i < size * size; ++i) {
      double sum = 0;
      for (Index k = 0; k < size; ++k) sum += entry(i / size, k) * a[k][i % size];
      expect_near(sum, i / size == i % size, 1e-4, "the product");
    }
  }
});

// With one bin, a point is its fractions times the rises.
const Test kGradient("a batch's gradient is the slope of its left-out errors", [] {
  for (const Index size : {7, 64, 67}) {
    for (const bool is_smooth : {false, true}) {
      const Table table = points(size, 3);
      const std::vector<float> cells(table.values.begin(), table.values.end());
      const std::vector<std::uint8_t> bins(cells.size());
      const std::vector<double> noise(size, 0.5), mixing{1, 0.2, 0, 0, 1, 0, 0.3, 0, 1};
      std::vector<float> targets;
      std::vector<Index> groups;
      for (Index i = 0; i < size; ++i) targets.push_back(cells[3 * i]), groups.push_back(i / 3);
      ridge::Batch batch(size, 3, 1, 1, is_smooth);
      const auto predicted = [&](double rise) {
        const double rises[] = {rise, 1, 1};
        const auto errors =
            batch.forward({bins.data(), cells.data(), targets.data(), groups.data()},
                          numbers(0, size), rises, mixing.data(), noise.data(), 0.1);
        return -std::inner_product(errors.begin(), errors.end(), targets.begin(), 0.0);
      };
      const double slope = (predicted(0.51) - predicted(0.49)) / 0.02;
      predicted(0.5);
      expect(std::abs(slope) > 0.01, "the first column matters");
      expect_near(batch.backward(targets.data()).rises[0], slope, 0.02 * std::abs(slope),
                  "its gradient");
    }
  }
});

const Test kDenseExpansion("a dense expansion sums its kernel values", [] {
  ThreadPool pool(2, [](double) {});
  for (const Index height : {0, 3, 64, 70}) {
    for (const bool is_smooth : {false, true}) {
      const Table table = points(height, 5), queries = points(71, 5), coef = points(height, 2);
      const std::vector<float> vectors(table.values.begin(), table.values.end());
      const std::vector<double> intercepts{1, 2};
      std::vector<double> found(2 * queries.height);
      DenseExpansion({is_smooth ? "matern" : "laplacian", {1, 0, 0}}, vectors.data(), height, 5,
                     coef.values.data(), intercepts)
          .evaluate(queries.values.data(), queries.height, found.data(), pool);
      for (Index i = 0; i < length(found); ++i) {
        double sum = intercepts[i % 2];
        for (Index s = 0; s < height; ++s)
          sum += coef.values[2 * s + i % 2] * kernel_value(is_smooth, table, s, queries, i / 2);
        expect_near(found[i], sum, 1e-12, "a value");
      }
    }
  }
});

}  // namespace
}  // namespace widemargin::testing
