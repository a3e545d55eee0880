#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "neighbors/queries.hpp"

namespace widemargin::bindings {
namespace {

Lookup checked(Gram& references, const Matrix& queries, Quantity distance) {
  require(references.rows().is_like(queries), "the queries are unlike the references");
  require(distance == Quantity::sqeuclidean || distance == Quantity::manhattan ||
              (distance == Quantity::chebyshev && !queries.sparse()),
          "this is no distance for these rows");
  return {references, queries, distance};
}

nb::tuple nearest(Gram& references, const Matrix& queries, Index k, Quantity distance, int threads,
                  nb::handle progress) {
  const Lookup lookup = checked(references, queries, distance);
  require(0 < k && k <= references.rows().height, "k is out of range");
  const std::size_t height = queries.height, width = k;
  std::vector<std::int64_t> rows(height * width);
  std::vector<double> distances(height * width);
  call(threads, progress,
       [&](ThreadPool& pool) { find_nearest(lookup, {k, rows.data(), distances.data()}, pool); });
  return nb::make_tuple(to_numpy(std::move(distances), {height, width}),
                        to_numpy(std::move(rows), {height, width}));
}

nb::tuple within(Gram& references, const Matrix& queries, double radius, Quantity distance,
                 int threads, nb::handle progress) {
  const Lookup lookup = checked(references, queries, distance);
  std::vector<std::int64_t> starts{0}, rows;
  std::vector<double> distances;
  call(threads, progress, [&](ThreadPool& pool) {
    for (std::vector<Neighbor>& found : find_within(lookup, radius, pool)) {
      for (const auto neighbor : std::exchange(found, {})) {
        rows.push_back(neighbor.row);
        distances.push_back(neighbor.distance);
      }
      starts.push_back(std::ssize(rows));
    }
  });
  return nb::make_tuple(to_numpy(std::move(starts)), to_numpy(std::move(distances)),
                        to_numpy(std::move(rows)));
}

}  // namespace

void bind_neighbors(nb::module_& module) {
  module.def("nearest", nearest, "references"_a, "queries"_a, "k"_a, "distance"_a, "threads"_a,
             "progress"_a.none());
  module.def("within", within, "references"_a, "queries"_a, "radius"_a, "distance"_a, "threads"_a,
             "progress"_a.none());
}

}  // namespace widemargin::bindings
