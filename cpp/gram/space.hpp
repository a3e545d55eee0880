#pragma once

#include <memory>
#include <span>

#include "base/types.hpp"

namespace widemargin {

// Some rows of a space, laid out to be measured against any of its rows.
class Panel {
 public:
  virtual ~Panel() = default;

  // out[r][j] = the squared distance from rows[r] to the panel's row j. Each output row is written
  // to its padded width. A value is the same whichever panel and batch it is computed in.
  virtual void distances(std::span<const Index> rows, float* const* out) const = 0;
  virtual void distances(std::span<const Index> rows, double* const* out) const = 0;
};

// How good a space's float32 distances are, and what they cost.
struct Quality {
  double cost;      // cycles for one distance
  double error;     // the typical error of a squared distance, beside its own last digit
  bool is_precise;  // whether its float64 distances can be trusted in full
};

// A set of rows, and the squared distances among them.
class Space {
 public:
  virtual ~Space() = default;
  virtual std::unique_ptr<Panel> pack(std::span<const Index> rows) const = 0;
  virtual Quality quality() const = 0;
  // About the largest squared distance among rows that lie no further out than this one.
  virtual double reach(Index row) const = 0;
};

// The rows measured against a panel at a time: few enough that their output stays in the cache.
inline constexpr Index kBatchRows = 48;

}  // namespace widemargin
