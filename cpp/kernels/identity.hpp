// The kernels that are their base value itself.
#pragma once

#include "kernels/definition.hpp"

namespace widemargin::kernels {
namespace {

struct Identity {
  template <class Real, int kCount>
  static void apply(Vector<Real> (&)[kCount], const Operands<Real>&) {}

  static Sensitivity sensitivity(const Parameters&, const Range& range) {
    return {.magnitude = range.size, .slope = 1, .log_slope = range.size};
  }
};

// The linear kernel: x.z
struct Linear : Identity {
  static constexpr const char* kName = "linear";
  static constexpr Quantity kQuantity = Quantity::dot;
};

// A kernel matrix that the caller computed.
struct Precomputed : Identity {
  static constexpr const char* kName = "precomputed";
  static constexpr Quantity kQuantity = Quantity::given;
};

}  // namespace
}  // namespace widemargin::kernels
