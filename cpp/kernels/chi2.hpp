// The chi-squared kernel: exp(-gamma * the sum of (x - z)^2 / (x + z))
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Chi2 : Exponential {
  static constexpr const char* kName = "chi2";
  static constexpr Quantity kQuantity = Quantity::chi2;
};

}  // namespace
}  // namespace widemargin::kernels
