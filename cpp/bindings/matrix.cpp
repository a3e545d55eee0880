#include "gram/matrix.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <limits>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "gram/encoding.hpp"

namespace widemargin::bindings {
namespace {

using namespace nb::literals;

// Leaves room to stack two matrices, and to pad their rows.
Index extent(std::size_t size) {
  require(size < std::numeric_limits<Index>::max() / 4, "a matrix is too large");
  return static_cast<Index>(size);
}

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

std::pair<std::string, Index> encoding(const Matrix& matrix) {
  constexpr const char* kNames[] = {"bits", "small", "bytes", "floats", "doubles"};
  const Encoding chosen = call(1, nb::none(), [&](Team& team) {
    return choose_encoding(Rows(matrix), std::numeric_limits<double>::infinity(), team);
  });
  return {kNames[static_cast<int>(chosen.format)], length(chosen.core)};
}

}  // namespace

void bind_matrix(nb::module_& module) {
  const auto values = "values"_a.noconvert();
  nb::class_<Matrix>(module, "Matrix")
      .def_static("dense", dense<std::uint8_t>, values, nb::keep_alive<0, 1>())
      .def_static("dense", dense<float>, values, nb::keep_alive<0, 1>())
      .def_static("dense", dense<double>, values, nb::keep_alive<0, 1>())
      .def_static("scaled", scaled, values, "terms"_a.noconvert(), nb::keep_alive<0, 1>(),
                  nb::keep_alive<0, 2>())
      .def_static("sparse", sparse, "starts"_a.noconvert(), "columns"_a.noconvert(), values,
                  "width"_a, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>())
      .def("encoding", encoding);
}

}  // namespace widemargin::bindings
