#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/call.hpp"
#include "simd/dispatch.hpp"

NB_MODULE(_core, module) {
  using namespace widemargin;
  module.def("instruction_sets", simd::available);
  module.def("instruction_set", [] { return simd::routines().name; });
  module.def("select_instruction_set", simd::select);
  bindings::bind_matrix(module);
  bindings::bind_neighbors(module);
  bindings::bind_svm(module);
}
