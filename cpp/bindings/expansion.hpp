#pragma once

#include "bindings/arrays.hpp"
#include "kernels/expansion.hpp"

namespace widemargin::bindings {

// An expansion over all the rows of a Gram, with the arrays that it views.
struct OwnedExpansion {
  Gram& gram;
  std::vector<Index> support;
  In<std::int64_t> starts;
  In<Index> functions;
  In<double> coef, intercepts;
  GramKernel kernel;
  Expansion expansion{
      gram, kernel, {support, view(starts), view(functions), view(coef), view(intercepts)}};

  std::vector<Index> checked_rows(const Matrix& queries) const {
    require(gram.rows().is_like(queries), "the queries are unlike the support vectors");
    return numbers(0, queries.height);
  }
};

}  // namespace widemargin::bindings
