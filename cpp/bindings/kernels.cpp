#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/expansion.hpp"
#include "kernels/dense.hpp"
#include "kernels/dense_expansion.hpp"
#include "kernels/warp.hpp"

namespace widemargin::bindings {
namespace {

template <class T>
using Writable = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Kernel make_kernel(const std::string& name, double gamma, double coef0, int degree) {
  require(degree >= 0, "a kernel's degree is negative");
  require(gamma >= 0, "a kernel's gamma is negative");
  return {name, {gamma, coef0, degree}};
}

template <class Real>
void kernel_matrix(Gram& gram, const Kernel& kernel, const std::optional<Matrix>& columns,
                   const Writable<Real>& out, int threads) {
  const Matrix &rows = gram.rows(), &others = columns ? *columns : rows;
  require(rows.is_like(others) && has_shape(out, rows.height, others.height),
          "a kernel matrix does not fit its rows");
  call(threads, nb::none(), [&](ThreadPool& pool) {
    write_kernel_matrix(gram, kernel, columns ? &others : nullptr, out.data(), pool);
  });
}

void make_warp(Warp* self, const In<double>& centres, const In<double>& spreads,
               const In<double, 2>& edges, const In<double, 2>& rises,
               const std::optional<In<double, 2>>& mixing, double range, double farthest,
               double reach) {
  const Index width = extent(centres.size()), bins = extent(rises.shape(1));
  require(spreads.size() == centres.size() && bins > 0 && has_shape(rises, width, bins) &&
              has_shape(edges, width, bins + 1) && (!mixing || has_shape(*mixing, width, width)),
          "a warp is inconsistent");
  const auto own = [](const auto& all) { return std::vector(all.data(), all.data() + all.size()); };
  new (self) Warp({width, bins, own(centres), own(spreads), range, farthest, own(edges), own(rises),
                   reach, mixing ? own(*mixing) : std::vector<double>()});
}

Out<double> apply_warp(const Warp& warp, const In<double, 2>& x) {
  require(extent(x.shape(1)) == warp.width(), "a warp does not fit its rows");
  std::vector<double> out(x.size());
  call(1, nb::none(), [&](ThreadPool&) {
    for (std::size_t at = 0; at < out.size(); at += warp.width())
      warp.apply(x.data() + at, &out[at]);
  });
  return to_numpy(std::move(out), {x.shape(0), x.shape(1)});
}

Out<double> evaluate(const OwnedExpansion& owned, const Matrix& queries, int threads,
                     nb::handle progress) {
  const std::vector<Index> rows = owned.checked_rows(queries);
  const std::size_t size = owned.expansion.size();
  std::vector<double> out(rows.size() * size);
  call(threads, progress, [&](ThreadPool& pool) {
    const auto write = [&](Index row, auto values) { std::ranges::copy(values, &out[row * size]); };
    owned.expansion.evaluate({queries, rows}, pool, /*progress=*/1.0 / queries.height, write);
  });
  return to_numpy(std::move(out), {rows.size(), size});
}

void make_expansion(OwnedExpansion* self, Gram& gram, const Kernel& kernel,
                    const In<std::int64_t>& starts, const In<Index>& functions,
                    const In<double>& coef, const In<double>& intercepts, int threads) {
  require(length(starts) == gram.rows().height + 1 && are_starts(view(starts), coef.size()) &&
              functions.size() == coef.size() && intercepts.size() > 0 &&
              all_within(view(functions), 0, length(intercepts)),
          "an expansion has inconsistent indices");
  const GramKernel coded = call(
      threads, nb::none(), [&](ThreadPool& pool) { return GramKernel::of(gram, kernel, pool); });
  new (self) OwnedExpansion{
      gram, numbers(0, gram.rows().height), starts, functions, coef, intercepts, coded};
}

void make_dense_expansion(DenseExpansion* self, const Kernel& kernel, const In<float, 2>& vectors,
                          const In<double, 2>& coef, const In<double>& intercepts) {
  const Quantity quantity = kernel.quantity();
  require((quantity == Quantity::manhattan || quantity == Quantity::sqeuclidean) &&
              has_shape(coef, vectors.shape(0), intercepts.size()),
          "a dense expansion is inconsistent");
  new (self) DenseExpansion(kernel, vectors.data(), extent(vectors.shape(0)),
                            extent(vectors.shape(1)), coef.data(), view(intercepts));
}

Out<double> evaluate_dense(const DenseExpansion& expansion, const In<double, 2>& queries,
                           int threads) {
  require(extent(queries.shape(1)) == expansion.width(), "the queries are unlike the vectors");
  const std::size_t count = extent(queries.shape(0)), size = expansion.size();
  std::vector<double> out(count * size);
  call(threads, nb::none(),
       [&](ThreadPool& pool) { expansion.evaluate(queries.data(), count, out.data(), pool); });
  return to_numpy(std::move(out), {count, size});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::new_(&make_kernel), "name"_a, "gamma"_a, "coef0"_a, "degree"_a)
      .def_prop_ro("quantity", &Kernel::quantity);
  const auto out = "out"_a.noconvert();
  module.def("kernel_matrix", kernel_matrix<float>, "gram"_a, "kernel"_a, "columns"_a.none(), out,
             "threads"_a);
  module.def("kernel_matrix", kernel_matrix<double>, "gram"_a, "kernel"_a, "columns"_a.none(), out,
             "threads"_a);
  nb::class_<Warp>(module, "Warp")
      .def("__init__", make_warp, "centres"_a, "spreads"_a, "edges"_a, "rises"_a, "mixing"_a.none(),
           "range"_a, "farthest"_a, "reach"_a)
      .def("__call__", apply_warp, "x"_a);
  nb::class_<DenseExpansion>(module, "DenseExpansion")
      .def("__init__", make_dense_expansion, "kernel"_a, "vectors"_a, "coef"_a, "intercepts"_a)
      .def("evaluate", evaluate_dense, "queries"_a, "threads"_a);
  nb::class_<OwnedExpansion>(module, "Expansion")
      .def("__init__", make_expansion, "gram"_a, "kernel"_a, "starts"_a, "functions"_a, "coef"_a,
           "intercepts"_a, "threads"_a, nb::keep_alive<1, 2>())
      .def("evaluate", evaluate, "queries"_a, "threads"_a, "progress"_a.none());
}

}  // namespace widemargin::bindings
