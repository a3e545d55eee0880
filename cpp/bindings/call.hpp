#pragma once

#include <nanobind/nanobind.h>

#include "base/thread_pool.hpp"

namespace widemargin::bindings {

namespace nb = nanobind;

// Runs work(pool) without the GIL. Ctrl-C stops it, as does an exception from `progress`.
template <class Work>
auto call(int threads, nb::handle progress, Work work) {
  const nb::gil_scoped_release released;
  ThreadPool pool(threads, [progress](double fraction) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(fraction);
  });
  return work(pool);
}

void bind_gram(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_linear(nb::module_& module);
void bind_neighbors(nb::module_& module);
void bind_ridge(nb::module_& module);
void bind_svm(nb::module_& module);

}  // namespace widemargin::bindings
