#pragma once

#include <string_view>
#include <tuple>

#include "kernels/routines.hpp"

namespace widemargin {

// A kernel with its parameters, and its routines for the instruction set that is selected.
class Kernel {
 public:
  // Throws std::invalid_argument for an unknown name.
  Kernel(std::string_view name, const kernels::Parameters& parameters);

  Quantity quantity() const { return routines_->quantity; }
  bool is_linear() const { return routines_->name == std::string_view("linear"); }

  kernels::Sensitivity sensitivity(const kernels::Range& range) const {
    return routines_->sensitivity(parameters_, range);
  }

  template <class Real>
  void apply(const kernels::BaseBlock<Real>& block) const {
    evaluators<Real>().apply(parameters_, block);
  }

  template <class Real>
  void accumulate(const kernels::BaseBlock<Real>& block, const double* weights,
                  double* sums) const {
    evaluators<Real>().accumulate(parameters_, block, weights, sums);
  }

 private:
  template <class Real>
  const kernels::Evaluators<Real>& evaluators() const {
    return std::get<const kernels::Evaluators<Real>&>(
        std::tie(routines_->float32, routines_->float64));
  }

  const kernels::Routines* routines_;
  kernels::Parameters parameters_;
};

}  // namespace widemargin
