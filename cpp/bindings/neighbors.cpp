#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "neighbors/queries.hpp"

namespace widemargin::bindings {
namespace {

using namespace nb::literals;

Search checked(const Matrix& references, const Matrix& queries, Metric metric) {
  require(references.is_like(queries), "the queries are unlike the references");
  return {references, queries, metric};
}

std::pair<Out<double>, Out<std::int64_t>> nearest(const Matrix& references, const Matrix& queries,
                                                  Index k, Metric metric, int threads,
                                                  nb::handle progress) {
  const Search search = checked(references, queries, metric);
  require(0 < k && k <= references.height, "k is out of range");
  const std::size_t height = queries.height, width = k;
  std::vector<std::int64_t> rows(height * width);
  std::vector<double> distances(height * width);
  call(threads, progress,
       [&](Team& team) { find_nearest(search, {k, rows.data(), distances.data()}, team); });
  return {to_numpy(std::move(distances), {height, width}),
          to_numpy(std::move(rows), {height, width})};
}

std::tuple<Out<std::int64_t>, Out<double>, Out<std::int64_t>> within(const Matrix& references,
                                                                     const Matrix& queries,
                                                                     double radius, Metric metric,
                                                                     int threads,
                                                                     nb::handle progress) {
  const Search search = checked(references, queries, metric);
  std::vector<std::int64_t> starts{0}, rows;
  std::vector<double> distances;
  call(threads, progress, [&](Team& team) {
    for (std::vector<Neighbor>& found : find_within(search, radius, team)) {
      for (const auto [row, distance] : std::exchange(found, {})) {
        rows.push_back(row);
        distances.push_back(distance);
      }
      starts.push_back(std::ssize(rows));
    }
  });
  return {to_numpy(std::move(starts)), to_numpy(std::move(distances)), to_numpy(std::move(rows))};
}

}  // namespace

void bind_neighbors(nb::module_& module) {
  nb::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::euclidean)
      .value("manhattan", Metric::manhattan);
  module.def("nearest", nearest, "references"_a, "queries"_a, "k"_a, "metric"_a, "threads"_a,
             "progress"_a.none());
  module.def("within", within, "references"_a, "queries"_a, "radius"_a, "metric"_a, "threads"_a,
             "progress"_a.none());
}

}  // namespace widemargin::bindings
