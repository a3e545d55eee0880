// Whole kernel matrices and their derivatives, for the methods that factorise one.
#pragma once

#include "kernels/coded_kernel.hpp"

namespace widemargin {

// out[i][j] = K(row i of the Gram, row j of `columns`), or of the Gram again if that is null.
// Float32 values typically err by under 1e-5 of the largest.
template <class Real>
void write_kernel_matrix(Gram& gram, const Kernel& kernel, const Matrix* columns, Real* out,
                         ThreadPool& pool);

// out[i][c] = the sum over k of weights[i][k] sign(x[i][c] - x[k][c]): the gradient in row i of its
// weighted Manhattan distances to all rows.
void manhattan_gradient(const float* x, Index height, Index width, const float* weights, float* out,
                        ThreadPool& pool);

}  // namespace widemargin
