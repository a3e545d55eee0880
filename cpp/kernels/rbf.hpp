// The Gaussian kernel: exp(-gamma |x - z|^2)
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Rbf : Exponential {
  static constexpr const char* kName = "rbf";
  static constexpr Quantity kQuantity = Quantity::sqeuclidean;
};

}  // namespace
}  // namespace widemargin::kernels
