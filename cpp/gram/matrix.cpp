#include "gram/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Rows::Entries entries_of(const Sparse& sparse, Index row) {
  const auto first = sparse.starts[row], last = sparse.starts[row + 1];
  return {{sparse.columns + first, sparse.columns + last},
          {sparse.values + first, sparse.values + last}};
}

double sparse_measure(Metric metric, const Rows::Entries& a, const Rows::Entries& b) {
  const auto term = [=](double x) { return metric == Metric::euclidean ? x * x : std::abs(x); };
  double sum = 0;
  std::size_t i = 0, j = 0;
  while (i < a.columns.size() && j < b.columns.size()) {
    const bool take_a = a.columns[i] <= b.columns[j], take_b = b.columns[j] <= a.columns[i];
    sum += term(a.values[i] * take_a - b.values[j] * take_b);
    i += take_a;
    j += take_b;
  }
  for (const double value : a.values.subspan(i)) sum += term(value);
  for (const double value : b.values.subspan(j)) sum += term(value);
  return sum;
}

}  // namespace

void Matrix::widen(Index row, double* out) const {
  const auto dense = [&]<class T>(const Dense<T>& rows) {
    simd::reader<T>().widen(rows.values + Size{row} * width, width, out);
  };
  const auto scale = [&](const ScaledBytes& rows) {
    simd::routines().columns.scale(rows.values + Size{row} * width, width, rows.origin, rows.unit,
                                   rows.base, out);
  };
  const auto scatter = [&](const Sparse& rows) {
    std::fill_n(out, width, 0.0);
    const auto [columns, values] = entries_of(rows, row);
    for (std::size_t k = 0; k < columns.size(); ++k) out[columns[k]] = values[k];
  };
  std::visit(Overloaded{dense, scale, scatter}, storage);
}

double Matrix::squared_norm(Index row) const {
  if (sparse()) return sparse_measure(Metric::euclidean, entries_of(*sparse(), row), {});
  std::vector<double> values(width);
  widen(row, values.data());
  return simd::routines().columns.dot(values.data(), values.data(), width);
}

Point::Point(const Matrix& matrix, Index row) {
  if (matrix.sparse()) {
    const auto [columns, values] = entries_of(*matrix.sparse(), row);
    columns_ = columns;
    values_.assign(values.begin(), values.end());
  } else {
    values_.resize(matrix.width);
    matrix.widen(row, values_.data());
  }
}

double Point::measure(Metric metric, const Matrix& matrix, Index row) const {
  const auto against = [&]<class T>(const T* values) {
    const simd::Reader<T>& reader = simd::reader<T>();
    const auto sum = metric == Metric::euclidean ? reader.sum_of_squares : reader.sum_of_magnitudes;
    return sum(values, values_.data(), matrix.width);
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
  const auto merge = [&](const Sparse& rows) {
    return sparse_measure(metric, entries_of(rows, row), {columns_, values_});
  };
  return std::visit(Overloaded{dense, scaled, merge}, matrix.storage);
}

bool Rows::has_float32() const {
  return std::ranges::any_of(parts_, [](const Matrix& part) {
    return std::holds_alternative<Dense<float>>(part.storage);
  });
}

Rows::Entries Rows::entries(Index row) const {
  const Place place = (*this)[row];
  return entries_of(*place.matrix.sparse(), place.row);
}

}  // namespace widemargin
