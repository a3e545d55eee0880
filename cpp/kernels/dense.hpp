// Whole kernel matrices, for the methods that factorise one.
#pragma once

#include "kernels/coded_kernel.hpp"

namespace widemargin {

// out[i][j] = K(row i of the Gram, row j of `columns`), or of the Gram again if that is null.
// Float32 values typically err by under 1e-5 of the largest.
template <class Real>
void write_kernel_matrix(Gram& gram, const Kernel& kernel, const Matrix* columns, Real* out,
                         ThreadPool& pool);

}  // namespace widemargin
