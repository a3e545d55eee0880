#include <nanobind/stl/tuple.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "linear/coordinate_descent.hpp"

namespace widemargin::bindings {
namespace {

using namespace nb::literals;

using Duals = nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::tuple<Out<double>, Out<double>, Out<Index>> descend(
    const Matrix& rows, double bias, const In<double>& labels, const In<double>& costs,
    const In<double>& positives, const In<double>& positive_factors, bool is_squared,
    double epsilon, double tolerance, Index most_epochs, std::uint64_t seed, const Duals& duals,
    int threads, nb::handle progress) {
  const linear::Problems problems{
      rows,       bias,   view(labels), view(costs), view(positives), view(positive_factors),
      is_squared, epsilon};
  require(rows.sparse() && rows.height > 0 && length(labels) == rows.height &&
              length(costs) == rows.height && positives.size() == positive_factors.size() &&
              epsilon >= 0 &&
              std::cmp_equal(duals.size(), linear::dual_size(rows.height, problems.count())),
          "a linear problem does not fit its rows");
  const std::size_t count = problems.count(), features = rows.width + 1;
  std::vector<double> weights(features * count), gaps(count);
  std::vector<Index> epochs(count);
  call(threads, progress, [&](ThreadPool& pool) {
    linear::descend(problems, {tolerance, most_epochs, seed}, {duals.data(), duals.size()},
                    {weights, gaps, epochs}, pool);
  });
  return {to_numpy(std::move(weights), {features, count}), to_numpy(std::move(gaps)),
          to_numpy(std::move(epochs))};
}

}  // namespace

void bind_linear(nb::module_& module) {
  module.def("dual_size", linear::dual_size, "height"_a, "problems"_a);
  module.def("descend", descend, "rows"_a, "bias"_a, "labels"_a, "costs"_a, "positives"_a,
             "positive_factors"_a, "is_squared"_a, "epsilon"_a, "tolerance"_a, "most_epochs"_a,
             "seed"_a, "duals"_a.noconvert(), "threads"_a, "progress"_a.none());
}

}  // namespace widemargin::bindings
