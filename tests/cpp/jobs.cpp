// Whole fits, predictions and neighbour searches on several threads, for the sanitizers to watch.
#include <algorithm>
#include <atomic>

#include "gram/host_gram.hpp"
#include "linear/coordinate_descent.hpp"
#include "neighbors/queries.hpp"
#include "svm/training.hpp"
#include "testing.hpp"

namespace widemargin::testing {
namespace {

constexpr double kGamma = 5e-6;
constexpr double kTolerance = 1e-3;

void ignore(double) {}

// Bytes whose means depend on the row's class, which is its number modulo `class_count`.
Table pixels(Index height, Index class_count) {
  return {height, 48, [&](Index row, Index column) {
            return std::floor(uniform(0, 200)) + 55 * (column % class_count == row % class_count);
          }};
}

// [row][pair]
std::vector<double> decisions(const Table& table, const Machine& machine) {
  std::vector<double> values;
  for (Index row = 0; row < table.height; ++row) {
    std::vector<double> sums = machine.intercepts;
    for (Index s = 0; s < length(machine.support); ++s) {
      const double distance = table.measure(Quantity::sqeuclidean, row, table, machine.support[s]);
      const double value = std::exp(-kGamma * distance);
      for (auto e = machine.starts[s]; e < machine.starts[s + 1]; ++e) {
        sums[machine.pairs[e]] += machine.coef[e] * value;
      }
    }
    values.insert(values.end(), sums.begin(), sums.end());
  }
  return values;
}

// A row inside its margin is at its bound, and one outside is no support vector.
void expect_optimal(const Machine& machine, std::span<const double> values, Index class_count,
                    double cost) {
  const std::vector<Pair> pairs = pairs_of(class_count);
  std::vector<double> coef(values.size());
  for (Index s = 0; s < length(machine.support); ++s) {
    for (auto e = machine.starts[s]; e < machine.starts[s + 1]; ++e) {
      coef[machine.support[s] * pairs.size() + machine.pairs[e]] = machine.coef[e];
    }
  }
  for (Index cell = 0; cell < length(values); ++cell) {
    const Index own = cell / length(pairs) % class_count;
    const Pair pair = pairs[cell % pairs.size()];
    if (own != pair.first && own != pair.second) continue;
    const double side = own == pair.first ? 1 : -1, alpha = side * coef[cell];
    const double excess = side * values[cell] - 1;
    expect(0 <= alpha && alpha <= cost, "each coefficient is in its box");
    expect(alpha == cost || excess >= -2 * kTolerance, "a row inside the margin is at its bound");
    expect(alpha == 0 || excess <= 2 * kTolerance, "a row outside the margin has no weight");
  }
}

Path c_svc(std::span<const double> weights, std::span<const Index> held_out) {
  return {.kernel = {"rbf", {kGamma, 0, 1}},
          .formulation = Formulation::c_svc,
          .costs = {0.5, 4},
          .nu = 0,
          .epsilon = 0,
          .tolerance = kTolerance,
          .most_steps = -1,
          .certifies = true,
          .is_convex = true,
          .weights = weights,
          .held_out = held_out,
          .votes = true,
          .start = {}};
}

template <Index kClasses, Index kHeight>
void check_training_and_prediction() {
  const Table table = pixels(kHeight, kClasses);
  const std::vector<Index> rows = numbers(0, kHeight);
  std::vector<Index> classes;
  for (const Index row : rows) classes.push_back(row % kClasses);
  const std::vector<double> weights(kHeight, 1);
  const Path path = c_svc(weights, rows);
  const std::vector<Path> paths(2, path);
  HostGram gram(table.matrix());
  const TrainingSet data{gram, classes, kClasses, {}};

  ThreadPool alone(1, ignore), pool(3, ignore);
  const Fit fit = train(data, {&path, 1}, Size{1} << 26, alone).back();
  for (const Size budget : {1 << 17, 1 << 26}) {
    expect(train(data, paths, budget, pool).back().machine.coef == fit.machine.coef,
           "neither threads nor memory change a fit");
  }
  const std::vector<double> expected = decisions(table, fit.machine);
  expect_optimal(fit.machine, expected, kClasses, path.costs.back());

  std::vector<Path> following(3, path);
  following[1].follows = following[2].follows = true;
  const std::vector<Fit> fits = train(data, following, Size{1} << 26, pool);
  expect(fits[2].steps < fits[0].steps, "a path that follows its twin starts at the optimum");
  expect_optimal(fits[5].machine, decisions(table, fits[5].machine), kClasses, path.costs.back());

  const Expansion expansion(gram, GramKernel::of(gram, path.kernel, pool), fit.machine.view());
  std::vector<double> values(expected.size());
  std::vector<Vote> winners(kHeight);
  expansion.evaluate({gram.rows(), rows}, pool, 0.5, [&](Index i, std::span<const double> found) {
    std::ranges::copy(found, &values[i * found.size()]);
  });
  std::vector<Index> class_starts(kClasses + 1);
  for (const Index row : fit.machine.support) {
    for (Index c = classes[row]; c < kClasses; ++c) ++class_starts[c + 1];
  }
  vote({expansion, class_starts}, {gram.rows(), rows}, Case::worst, winners, pool, 0.5);
  for (Index i = 0; i < length(values); ++i) expect_near(values[i], expected[i], 1e-10, "a value");
  const double* value = expected.data();
  for (const Index row : rows) {
    Index votes[kClasses] = {};
    for (const Pair pair : pairs_of(kClasses)) ++votes[*value++ > 0 ? pair.first : pair.second];
    expect(winners[row].winner == std::ranges::max_element(votes) - votes, "most votes win");
  }
}

void check_tiny_pairs() {
  constexpr Index kClasses = 40, kHeight = 130;
  const Table table = pixels(kHeight, kClasses);
  std::vector<Index> classes;
  for (Index row = 0; row < kHeight; ++row) classes.push_back(row % kClasses);
  const std::vector<double> weights(kHeight, 1);
  Path path = c_svc(weights, {});
  path.costs = {1};
  HostGram gram(table.matrix());
  ThreadPool pool(3, ignore);
  const Fit fit = train({gram, classes, kClasses, {}}, {&path, 1}, 0, pool).back();
  const std::vector<double> expected = decisions(table, fit.machine);
  expect_optimal(fit.machine, expected, kClasses, 1);

  const std::vector<Index> rows = numbers(0, kHeight);
  path.held_out = rows;
  path.most_steps = 1000;
  const Fit again = train({gram, classes, kClasses, {}}, {&path, 1}, 0, pool).back();
  expect(again.machine.coef == fit.machine.coef, "neither decisions nor a far limit change a fit");
  for (const Index row : rows) {
    if (classes[row] == 0) continue;
    const double value = expected[row * length(fit.gaps) + pair_number(0, classes[row], kClasses)];
    expect_near(again.decisions[row * kClasses], -value, 1e-12, "a held-out decision");
  }
}

void check_nearest() {
  constexpr Index k = 5;
  const Table references = pixels(1500, 2), queries = pixels(130, 2);
  std::vector<std::int64_t> rows(queries.height * k);
  std::vector<double> distances(rows.size());
  ThreadPool pool(3, ignore);
  HostGram gram(references.matrix());
  find_nearest({gram, queries.matrix(), Quantity::sqeuclidean}, {k, rows.data(), distances.data()},
               pool);
  for (Index query = 0; query < queries.height; ++query) {
    std::vector<double> squares;
    for (Index row = 0; row < references.height; ++row) {
      squares.push_back(queries.measure(Quantity::sqeuclidean, query, references, row));
    }
    for (Index at = query * k; at < (query + 1) * k; ++at) {
      const auto best = std::ranges::min_element(squares);
      expect(rows[at] == best - squares.begin(), "the neighbours are those of brute force");
      expect_near(distances[at], std::sqrt(*best), 0, "a distance");
      *best = kInfinity;
    }
  }
}

// Nineteen classes fill one set of lanes and a part of another.
void check_linear() {
  constexpr Index kHeight = 76, kWidth = 40, kClasses = 19;
  std::vector<std::int64_t> starts{0};
  std::vector<Index> columns;
  std::vector<double> values, labels, positives;
  for (Index row = 0; row < kHeight; ++row) {
    for (Index c = row % kClasses; c < kWidth; c += 7)
      columns.push_back(c), values.push_back(uniform(0, 1));
    starts.push_back(std::ssize(values));
    labels.push_back(row % kClasses);
    if (row < kClasses) positives.push_back(row);
  }
  const std::vector<double> ones(kHeight, 1);
  const std::vector<float> rounded(values.begin(), values.end());
  const linear::Rows rows{starts, columns, rounded, values, kWidth};
  std::vector<double> weights((kWidth + 1) * kClasses), gaps(kClasses);
  std::vector<Index> epochs(kClasses);
  ThreadPool pool(2, ignore);
  linear::descend({rows, 1, labels, ones, positives, std::span(ones).first(kClasses), true, 0},
                  std::span(ones).first(1), {1e-12, 1000, 0}, nullptr, {weights, gaps, epochs},
                  pool);
  for (Index p = 0; p < kClasses; ++p) {
    const auto weight = [&](Index feature) { return weights[feature * kClasses + p]; };
    double slope = weight(kWidth);
    for (Index row = 0; row < kHeight; ++row) {
      double value = weight(kWidth);
      for (auto e = starts[row]; e < starts[row + 1]; ++e) value += values[e] * weight(columns[e]);
      const double y = labels[row] == p ? 1 : -1;
      slope -= 2 * y * std::max(1 - y * value, 0.0);
    }
    expect_near(slope, 0, 1e-4, "the objective's slope in the intercept");
  }
}

void check_thread_pool() {
  ThreadPool pool(4, ignore);
  std::atomic<int> sum = 0;
  pool.for_each(20, [&](Index i) { pool.for_each(i, [&](Index) { ++sum; }); });
  expect(sum == 190, "nested loops run each piece once");
  try {
    pool.for_each(20, [&](Index i) {
      pool.for_each(20, [&](Index j) {
        if (i == 7 && j == 7) throw std::domain_error("stop");
      });
    });
  } catch (const std::domain_error&) {
    return;
  }
  expect(false, "an exception on any thread reaches the caller");
}

const Test kTests[] = {
    {"one class pair", check_training_and_prediction<2, 500>},
    {"a pair that keeps its kernel values", check_training_and_prediction<2, 700>},
    {"many class pairs", check_training_and_prediction<4, 200>},
    {"so many that favourites are tried first", check_training_and_prediction<40, 200>},
    {"tiny class pairs", check_tiny_pairs},
    {"nearest neighbours", check_nearest},
    {"linear SVMs", check_linear},
    {"the thread pool", check_thread_pool},
};

}  // namespace
}  // namespace widemargin::testing
