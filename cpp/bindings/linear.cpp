#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "linear/coordinate_descent.hpp"

namespace widemargin::bindings {
namespace {

void make_rows(linear::Rows* self, const In<std::int64_t>& starts, const In<Index>& columns,
               const In<float>& values, const In<double>& precise_values, std::size_t width) {
  require(are_starts(view(starts), columns.size()) && all_within(view(columns), 0, extent(width)) &&
              values.size() == columns.size() &&
              (precise_values.size() == 0 || precise_values.size() == columns.size()),
          "a sparse matrix has inconsistent indices");
  extent(starts.size());
  new (self)
      linear::Rows{view(starts), view(columns), view(values), view(precise_values), extent(width)};
}

nb::tuple descend(const linear::Rows& rows, double bias, const In<double>& labels,
                  const In<double>& weights, const In<double>& positives,
                  const In<double>& positive_factors, bool is_squared, double epsilon,
                  const In<double>& costs, double tolerance, Index most_epochs, std::uint64_t seed,
                  const linear::Rows* scored, int threads, nb::handle progress) {
  const linear::Problems problems{
      rows,       bias,   view(labels), view(weights), view(positives), view(positive_factors),
      is_squared, epsilon};
  require(length(labels) == rows.height() && length(weights) == rows.height() &&
              positives.size() == positive_factors.size() && epsilon >= 0 &&
              (!scored || scored->width == rows.width),
          "a linear problem does not fit its rows");
  const std::size_t count = problems.count(), n_costs = costs.size();
  const std::size_t height = scored ? scored->height() : Size{rows.width} + 1;
  std::vector<double> values(n_costs * height * count), gaps(n_costs * count);
  std::vector<Index> epochs(n_costs * count);
  call(threads, progress, [&](ThreadPool& pool) {
    linear::descend(problems, view(costs), {tolerance, most_epochs, seed}, scored,
                    {values, gaps, epochs}, pool);
  });
  return nb::make_tuple(to_numpy(std::move(values), {n_costs, height, count}),
                        to_numpy(std::move(gaps), {n_costs, count}),
                        to_numpy(std::move(epochs), {n_costs, count}));
}

}  // namespace

void bind_linear(nb::module_& module) {
  nb::class_<linear::Rows>(module, "LinearRows")
      .def("__init__", make_rows, "starts"_a.noconvert(), "columns"_a.noconvert(),
           "values"_a.noconvert(), "precise_values"_a.noconvert(), "width"_a,
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>(),
           nb::keep_alive<1, 5>());
  module.def("descend", descend, "rows"_a, "bias"_a, "labels"_a, "weights"_a, "positives"_a,
             "positive_factors"_a, "is_squared"_a, "epsilon"_a, "costs"_a, "tolerance"_a,
             "most_epochs"_a, "seed"_a, "scored"_a.none(), "threads"_a, "progress"_a.none());
}

}  // namespace widemargin::bindings
