// A kernel matrix that the caller computed.
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Precomputed : Identity {
  static constexpr const char* kName = "precomputed";
  static constexpr Quantity kQuantity = Quantity::given;
};

}  // namespace
}  // namespace widemargin::kernels
