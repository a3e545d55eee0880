#include "kernels/kernel.hpp"

#include <stdexcept>
#include <string>

#include "base/expects.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

const kernels::Routines* selected_kernels() {
#ifdef WIDEMARGIN_X86
  if (simd::routines().vector_bytes == 64) return kernels::compiled<64>();
  if (simd::routines().vector_bytes == 32) return kernels::compiled<32>();
#endif
  return kernels::compiled<16>();
}

}  // namespace

Kernel::Kernel(std::string_view name, const kernels::Parameters& parameters)
    : routines_(selected_kernels()), parameters_(parameters) {
  EXPECTS(parameters.degree >= 0);
  while (routines_->name && routines_->name != name) ++routines_;
  if (!routines_->name)
    throw std::invalid_argument("there is no kernel named " + std::string(name));
}

}  // namespace widemargin
