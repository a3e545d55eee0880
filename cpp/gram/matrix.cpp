#include "gram/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/buffer.hpp"
#include "base/expects.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// Passes over the columns that either row has.
template <class Take>
double merge(const Entries& a, const Entries& b, Take take) {
  double sum = 0;
  std::size_t i = 0, j = 0;
  while (i < a.columns.size() && j < b.columns.size()) {
    const bool has_a = a.columns[i] <= b.columns[j], has_b = b.columns[j] <= a.columns[i];
    sum = take(sum, std::min(a.columns[i], b.columns[j]), a.values[i] * has_a, b.values[j] * has_b);
    i += has_a;
    j += has_b;
  }
  for (; i < a.columns.size(); ++i) sum = take(sum, a.columns[i], a.values[i], 0.0);
  for (; j < b.columns.size(); ++j) sum = take(sum, b.columns[j], 0.0, b.values[j]);
  return sum;
}

}  // namespace

double measure(Quantity quantity, const Entries& a, const Entries& b,
               std::span<const double> weights) {
  const auto sum_of = [&](auto term) {
    return merge(a, b, [=](double sum, Index column, double x, double z) {
      return sum + (weights.empty() ? term(x, z) : weights[column] * term(x, z));
    });
  };
  switch (quantity) {
    case Quantity::dot:
      return sum_of([](double x, double z) { return x * z; });
    case Quantity::sqeuclidean:
      return sum_of([](double x, double z) { return (x - z) * (x - z); });
    case Quantity::manhattan:
      return sum_of([](double x, double z) { return std::abs(x - z); });
    case Quantity::chi2:
      return sum_of([](double x, double z) { return x == z ? 0 : (x - z) * ((x - z) / (x + z)); });
    default:
      EXPECTS(quantity == Quantity::chebyshev);
      return merge(a, b, [](double most, Index, double x, double z) {
        return std::max(most, std::abs(x - z));
      });
  }
}

Entries Matrix::entries(Index row) const {
  const auto& [starts, columns, values] = std::get<Sparse>(storage);
  return {{columns + starts[row], columns + starts[row + 1]},
          {values + starts[row], values + starts[row + 1]}};
}

void Matrix::widen(Index row, double* out) const {
  EXPECTS(0 <= row && row < height);
  const auto dense = [&]<class T>(const Dense<T>& rows) {
    simd::reader<T>().widen(rows.values + Size{row} * width, width, out);
  };
  const auto scale = [&](const ScaledBytes& rows) {
    simd::routines().columns.scale(rows.values + Size{row} * width, width, rows.origin, rows.unit,
                                   rows.base, out);
  };
  const auto scatter = [&](const Sparse&) {
    std::fill_n(out, width, 0.0);
    const auto [columns, values] = entries(row);
    for (std::size_t k = 0; k < columns.size(); ++k) out[columns[k]] = values[k];
  };
  std::visit(Overloaded{dense, scale, scatter}, storage);
}

void Matrix::prefetch(Index row) const {
  const auto dense = [&](const auto& rows) {
    widemargin::prefetch(rows.values + Size{row} * width, width);
  };
  std::visit(Overloaded{dense, [](const Sparse&) {}}, storage);
}

double Matrix::squared_norm(Index row) const {
  if (sparse()) return measure(Quantity::sqeuclidean, entries(row), {});
  thread_local std::vector<double> values;
  values.resize(width);
  widen(row, values.data());
  return simd::routines().columns.dot(values.data(), values.data(), width);
}

Point::Point(const Matrix& matrix, Index row) {
  if (matrix.sparse()) {
    const auto [columns, values] = matrix.entries(row);
    columns_ = columns;
    values_.assign(values.begin(), values.end());
  } else {
    values_.resize(matrix.width);
    matrix.widen(row, values_.data());
  }
}

double Point::measure(Quantity quantity, const Matrix& matrix, Index row) const {
  const auto against = [&]<class T>(const T* values) {
    return simd::reader<T>().measure[static_cast<int>(quantity)](values, values_.data(),
                                                                 matrix.width);
  };
  const auto dense = [&]<class T>(const Dense<T>& rows) {
    return against(rows.values + Size{row} * matrix.width);
  };
  const auto scaled = [&](const ScaledBytes&) {
    thread_local std::vector<double> values;
    values.resize(matrix.width);
    matrix.widen(row, values.data());
    return against(std::as_const(values).data());
  };
  const auto sparse = [&](const Sparse&) {
    return widemargin::measure(quantity, matrix.entries(row), {columns_, values_});
  };
  return std::visit(Overloaded{dense, scaled, sparse}, matrix.storage);
}

}  // namespace widemargin
