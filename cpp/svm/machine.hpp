#pragma once

#include <vector>

#include "kernels/expansion.hpp"

namespace widemargin {

// Class pairs are numbered (0, 1), (0, 2), ... (1, 2), ..., and a positive decision favours the
// first class. With a single class there is one function, for regression or novelty.
struct Pair {
  Index first, second;
};

inline std::vector<Pair> pairs_of(Index class_count) {
  if (class_count == 1) return {{0, 0}};
  std::vector<Pair> pairs;
  for (Index a = 0; a < class_count; ++a) {
    for (Index b = a + 1; b < class_count; ++b) pairs.push_back({a, b});
  }
  return pairs;
}

// The number of the pair of two different classes, in either order.
inline Index pair_number(Index a, Index b, Index class_count) {
  const Size first = std::min(a, b), second = std::max(a, b);
  return static_cast<Index>(first * (2 * class_count - first - 3) / 2 + second - 1);
}

// The decision functions of all pairs, laid out as `Coefficients`.
struct Machine {
  std::vector<Index> support;
  std::vector<std::int64_t> starts{0};
  std::vector<Index> pairs;
  std::vector<double> coef;
  std::vector<double> intercepts;
  std::vector<Index> class_starts;  // in `support`, and then its size

  Coefficients view() const { return {support, starts, pairs, coef, intercepts}; }

  Index others() const { return std::max(length(class_starts) - 2, 1); }
  // Each support vector's coefficient against each of the other classes, in order.
  std::vector<double> against_classes() const {
    const std::vector<Pair> all = pairs_of(length(class_starts) - 1);
    std::vector<double> values(support.size() * others());
    for (Index s = 0, own = 0; s < length(support); ++s) {
      while (s == class_starts[own + 1]) ++own;
      for (auto k = starts[s]; k < starts[s + 1]; ++k) {
        const auto [first, second] = all[pairs[k]];
        values[Size{s} * others() + (second > own ? second - 1 : first)] = coef[k];
      }
    }
    return values;
  }
};

}  // namespace widemargin
