#include <nanobind/stl/pair.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "neighbors/nearest.hpp"

namespace widemargin::bindings {
namespace {

using namespace nb::literals;

std::pair<Out<double>, Out<std::int64_t>> nearest(const Matrix& references, const Matrix& queries,
                                                  Index k, int threads, nb::handle progress) {
  require(references.is_like(queries), "the queries are unlike the references");
  require(0 < k && k <= references.height, "k is out of range");
  const std::size_t height = queries.height, width = k;
  std::vector<std::int64_t> rows(height * width);
  std::vector<double> squares(height * width);
  call(threads, progress, [&](Team& team) {
    find_nearest(references, queries, {k, rows.data(), squares.data()}, team);
  });
  return {to_numpy(std::move(squares), {height, width}),
          to_numpy(std::move(rows), {height, width})};
}

}  // namespace

void bind_neighbors(nb::module_& module) {
  module.def("nearest", nearest, "references"_a, "queries"_a, "k"_a, "threads"_a,
             "progress"_a.none());
}

}  // namespace widemargin::bindings
