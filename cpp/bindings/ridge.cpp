#include <nanobind/stl/optional.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "ridge/batch.hpp"

namespace widemargin::bindings {
namespace {

using ridge::Batch;

void make_batch(Batch* self, Index size, Index width, Index bins, Index outputs, bool is_smooth) {
  require(std::min({size, width, bins, outputs}) > 0, "a batch is empty");
  new (self) Batch(size, width, bins, outputs, is_smooth);
}

Out<float> forward(Batch& batch, const In<std::uint8_t, 2>& bins, const In<float, 2>& fractions,
                   const In<float, 2>& targets, const In<Index>& groups, const In<Index>& rows,
                   const In<double, 2>& rises, const std::optional<In<double, 2>>& mixing,
                   const In<double>& noise, double between) {
  const Index height = extent(groups.size()), width = batch.width;
  const auto has_its_bins = [&](Size row) {
    return *std::max_element(bins.data() + row * width, bins.data() + (row + 1) * width) <
           batch.bins;
  };
  require(has_shape(bins, height, width) && has_shape(fractions, height, width) &&
              has_shape(targets, height, batch.outputs) && has_shape(rises, width, batch.bins) &&
              (!mixing || (has_shape(*mixing, width, width) && width <= ridge::kMostMixed)) &&
              length(rows) == batch.size && length(noise) == batch.size &&
              all_within(view(rows), 0, height) && std::ranges::all_of(view(rows), has_its_bins),
          "a batch does not fit its rows");
  auto errors = call(1, nb::none(), [&](ThreadPool&) {
    return batch.forward({bins.data(), fractions.data(), targets.data(), groups.data()}, view(rows),
                         rises.data(), mixing ? mixing->data() : nullptr, noise.data(), between);
  });
  return to_numpy(std::move(errors), {rows.size(), targets.shape(1)});
}

nb::tuple backward(Batch& batch, const std::optional<In<float, 2>>& slopes) {
  require(!slopes || has_shape(*slopes, batch.size, batch.outputs), "the slopes do not fit");
  ridge::Gradient found = call(1, nb::none(), [&](ThreadPool&) {
    return batch.backward(slopes ? slopes->data() : nullptr);
  });
  return nb::make_tuple(to_numpy(std::move(found.rises)), to_numpy(std::move(found.mixing)),
                        to_numpy(std::move(found.noise)), found.between);
}

}  // namespace

void bind_ridge(nb::module_& module) {
  nb::class_<Batch>(module, "RidgeBatch")
      .def("__init__", make_batch, "size"_a, "width"_a, "bins"_a, "outputs"_a, "is_smooth"_a)
      .def("forward", forward, "bins"_a, "fractions"_a, "targets"_a, "groups"_a, "rows"_a,
           "rises"_a, "mixing"_a.none(), "noise"_a, "between"_a)
      .def("backward", backward, "slopes"_a.none());
}

}  // namespace widemargin::bindings
