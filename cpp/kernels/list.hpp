// The kernels. A new one is a file here with its place in this list, and a row in
// engine/kernels.py.
#pragma once

#include "kernels/chi2.hpp"
#include "kernels/laplacian.hpp"
#include "kernels/linear.hpp"
#include "kernels/matern.hpp"
#include "kernels/poly.hpp"
#include "kernels/precomputed.hpp"
#include "kernels/rbf.hpp"
#include "kernels/sigmoid.hpp"
#include "kernels/tanimoto.hpp"

#define WIDEMARGIN_KERNELS \
  Linear, Poly, Rbf, Sigmoid, Precomputed, Laplacian, Matern, Tanimoto, Chi2
