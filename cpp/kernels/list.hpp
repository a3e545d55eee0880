// The kernels. A new one is a file here, a place in this list, and a row in engine/kernels.py.
#pragma once

#include "kernels/exponential.hpp"
#include "kernels/identity.hpp"
#include "kernels/matern.hpp"
#include "kernels/poly.hpp"
#include "kernels/sigmoid.hpp"
#include "kernels/tanimoto.hpp"

#define WIDEMARGIN_KERNELS \
  Linear, Poly, Rbf, Sigmoid, Precomputed, Laplacian, Matern, Tanimoto, Chi2
