#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "gram/encoding.hpp"
#include "gram/host_gram.hpp"
#include "gram/precomputed_gram.hpp"

namespace widemargin::bindings {
namespace {

template <class T>
Matrix dense(const In<T, 2>& values) {
  return {Dense<T>{values.data()}, extent(values.shape(0)), extent(values.shape(1))};
}

Matrix scaled(const In<std::uint8_t, 2>& values, const In<double, 2>& terms) {
  const std::size_t width = values.shape(1);
  require(terms.shape(0) == 3 && terms.shape(1) == width, "the terms do not fit the columns");
  const double* const origin = terms.data();
  return {ScaledBytes{values.data(), origin, origin + width, origin + 2 * width},
          extent(values.shape(0)), extent(width)};
}

Matrix sparse(const In<std::int64_t>& starts, const In<Index>& columns, const In<double>& values,
              std::size_t width) {
  require(are_starts(view(starts), values.size()) && columns.size() == values.size() &&
              all_within(view(columns), 0, extent(width)),
          "a sparse matrix has inconsistent indices");
  return {Sparse{starts.data(), columns.data(), values.data()}, extent(starts.size() - 1),
          extent(width)};
}

// The format of the fast coding, and the columns in its core.
std::pair<std::string, Index> encoding(const Matrix& matrix, Quantity distance) {
  constexpr const char* kNames[] = {"bits", "small", "bytes", "floats"};
  const std::optional<Encoding> chosen = call(
      1, nb::none(), [&](ThreadPool& pool) { return choose_encoding(matrix, distance, {}, pool); });
  if (!chosen) return {"doubles", matrix.width};
  return {chosen->core.empty() ? "sparse" : kNames[static_cast<int>(chosen->format)],
          length(chosen->core)};
}

void make_host_gram(HostGram* self, const Matrix& rows, const std::optional<In<double>>& weights) {
  require(rows.height > 0 && rows.width > 0, "a matrix is empty");
  require(!weights || length(*weights) == rows.width, "the weights do not fit the columns");
  const std::span<const double> given = weights ? view(*weights) : std::span<const double>();
  new (self) HostGram(rows, {given.begin(), given.end()});
}

void make_precomputed_gram(PrecomputedGram* self, const Matrix& values) {
  require(std::holds_alternative<Dense<double>>(values.storage) && values.height == values.width,
          "a precomputed kernel must be a square float64 matrix");
  new (self) PrecomputedGram(values);
}

}  // namespace

void bind_gram(nb::module_& module) {
  nb::enum_<Quantity>(module, "Quantity")
      .value("dot", Quantity::dot)
      .value("sqeuclidean", Quantity::sqeuclidean)
      .value("manhattan", Quantity::manhattan)
      .value("chi2", Quantity::chi2)
      .value("chebyshev", Quantity::chebyshev)
      .value("given", Quantity::given);

  const auto values = "values"_a.noconvert();
  nb::class_<Matrix>(module, "Matrix")
      .def_static("dense", dense<std::uint8_t>, values, nb::keep_alive<0, 1>())
      .def_static("dense", dense<float>, values, nb::keep_alive<0, 1>())
      .def_static("dense", dense<double>, values, nb::keep_alive<0, 1>())
      .def_static("scaled", scaled, values, "terms"_a.noconvert(), nb::keep_alive<0, 1>(),
                  nb::keep_alive<0, 2>())
      .def_static("sparse", sparse, "starts"_a.noconvert(), "columns"_a.noconvert(), values,
                  "width"_a, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>())
      .def("encoding", encoding, "distance"_a = Quantity::sqeuclidean);

  nb::class_<Gram>(module, "Gram");
  nb::class_<HostGram, Gram>(module, "HostGram")
      .def("__init__", make_host_gram, "rows"_a, "weights"_a.none(), nb::keep_alive<1, 2>())
      .def_static("codings", HostGram::codings);
  nb::class_<PrecomputedGram, Gram>(module, "PrecomputedGram")
      .def("__init__", make_precomputed_gram, "values"_a, nb::keep_alive<1, 2>());
}

}  // namespace widemargin::bindings
