#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/call.hpp"
#include "simd/dispatch.hpp"

NB_MODULE(_core, module) {
  using namespace widemargin;
  // A process may end with its models alive, as the command line does. That is no leak.
  nanobind::set_leak_warnings(false);
  module.def("instruction_sets", simd::available);
  module.def("instruction_set", [] { return simd::routines().name; });
  module.def("select_instruction_set", simd::select);
  nanobind::register_exception_translator([](const std::exception_ptr& error, void*) {
    try {
      std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError,
                      "There is not enough memory for this job. Use fewer rows or threads, lower "
                      "cache_size, or free some memory.");
    }
  });
  bindings::bind_gram(module);
  bindings::bind_kernels(module);
  bindings::bind_linear(module);
  bindings::bind_neighbors(module);
  bindings::bind_ridge(module);
  bindings::bind_svm(module);
}
