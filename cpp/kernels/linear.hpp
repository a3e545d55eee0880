// The linear kernel: x.z
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Linear : Identity {
  static constexpr const char* kName = "linear";
  static constexpr Quantity kQuantity = Quantity::dot;
};

}  // namespace
}  // namespace widemargin::kernels
