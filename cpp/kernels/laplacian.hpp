// The Laplacian kernel: exp(-gamma * the sum of |x - z|)
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Laplacian : Exponential {
  static constexpr const char* kName = "laplacian";
  static constexpr Quantity kQuantity = Quantity::manhattan;
};

}  // namespace
}  // namespace widemargin::kernels
