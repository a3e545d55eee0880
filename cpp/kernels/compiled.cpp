// The loops around each kernel. The build compiles this file once for each width of vector.
#include "kernels/list.hpp"

namespace widemargin::kernels {
namespace {

using simd::kLanes;

// A kernel on adjacent vectors of one row.
template <class Kernel, class Real, int kVectors>
struct Values {
  static constexpr int kWidth = kVectors * kLanes<Real>;
  Vector<Real> vectors[kVectors];

  [[gnu::always_inline, gnu::flatten]] explicit Values(const Operands<Real>& operands) {
    const BaseBlock<Real>& block = operands.block;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      vectors[v] = simd::load(block.rows[operands.row] + operands.column + v * kLanes<Real>);
    }
    if (Kernel::kQuantity == Quantity::dot && block.holds_distances) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) vectors[v] = (operands.squared_norms(v) - vectors[v]) / 2;
    }
    Kernel::apply(vectors, operands);
  }
};

// The arguments are copies, which the stores cannot alias.
template <class Kernel, class Real, int kVectors>
void apply_by(const Parameters parameters, const BaseBlock<Real> block) {
  using Some = Values<Kernel, Real, kVectors>;
  for (Index row = 0; row < block.height; ++row) {
    for (Index column = 0; column < block.width; column += Some::kWidth) {
      const Some values({parameters, block, row, column});
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        simd::store(block.rows[row] + column + v * kLanes<Real>, values.vectors[v]);
      }
    }
  }
}

template <class Kernel, class Real>
void apply(const Parameters& parameters, const BaseBlock<Real>& block) {
  if constexpr (sizeof(Real) == 8) {
    if (block.width <= kLanes<Real>) return apply_by<Kernel, Real, 1>(parameters, block);
  }
  apply_by<Kernel, Real, 4>(parameters, block);
}

// sums += values, in float64.
template <class Real>
void add_wide(Vector<Real> values, double* sums) {
  simd::convert<double, Real>(
      values, [=](int j, auto some) { simd::store(sums + j, simd::load(sums + j) + some); });
}

template <class Kernel, class Real>
void accumulate(const Parameters& any_parameters, const BaseBlock<Real>& any_block,
                const double* weights, double* sums) {
  constexpr int kVectors = 4;
  using Some = Values<Kernel, Real, kVectors>;
  const Parameters parameters = any_parameters;
  const BaseBlock<Real> block = any_block;
  for (Index top = 0; top < block.height; top += kGroup) {
    const Index count = simd::min(kGroup, block.height - top);
    Real narrow[kGroup];
    for (Index r = 0; r < count; ++r) narrow[r] = static_cast<Real>(weights[top + r]);
    for (Index column = 0; column < block.width; column += Some::kWidth) {
      Vector<Real> partial[kVectors] = {};
#pragma GCC unroll 1
      for (Index r = 0; r < count; ++r) {
        const Some values({parameters, block, top + r, column});
        // Cached rows are too short for the processor to see them coming.
        const Real* const next = block.rows[simd::min(top + kGroup + r, block.height - 1)] + column;
        for (Index j = 0; j < Some::kWidth; j += 64 / sizeof(Real)) __builtin_prefetch(next + j);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) partial[v] += values.vectors[v] * narrow[r];
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        add_wide<Real>(partial[v], sums + column + v * kLanes<Real>);
    }
  }
}

template <class... Kernels>
constexpr Routines kTable[] = {{Kernels::kName,
                                Kernels::kQuantity,
                                Kernels::sensitivity,
                                {apply<Kernels, float>, accumulate<Kernels, float>},
                                {apply<Kernels, double>, accumulate<Kernels, double>}}...,
                               {}};

}  // namespace

template <>
const Routines* compiled<WIDEMARGIN_VECTOR_BYTES>() {
  return kTable<WIDEMARGIN_KERNELS>;
}

}  // namespace widemargin::kernels
