// Kernel ridge on one batch of rows, and its gradient in the distance between them.
//
// With A = K + 1 + the groups' offsets + the noise, P = A^-1 and the dual coefficients a = P Y, the
// errors of predicting a group g from all other rows are (P_gg)^-1 a_g (Rasmussen and Williams,
// Gaussian Processes for Machine Learning, section 5.4). The constant stands for an intercept.
#pragma once

#include <span>
#include <vector>

#include "ridge/square.hpp"

namespace widemargin::ridge {

// Arrays are row by row.
struct Examples {
  const std::uint8_t* bins;  // [row][column]: the bin that each cell lies in
  const float* fractions;    // [row][column]: where in that bin, from 0 to 1
  const float* targets;      // [row][target]
  const Index* groups;       // a group's rows are adjacent
};

struct Gradient {
  std::vector<double> rises, mixing, noise;
  double between = 0;
};

// The most columns that can be mixed.
inline constexpr Index kMostMixed = 256;

class Batch {
 public:
  // The kernel is Matern's if `is_smooth`, and otherwise the Laplacian.
  Batch(Index size, Index width, Index bins, Index outputs, bool is_smooth);

  // A row's point is its columns' warps, which rise by `rises` [column][bin], times `mixing` if
  // that is not null. Returns the left-out errors [row][target] of these rising rows.
  std::vector<float> forward(const Examples& examples, std::span<const Index> rows,
                             const double* rises, const double* mixing, const double* noise,
                             double between);

  // Of a loss with these slopes in the left-out predictions of the last `forward`. Without slopes,
  // of the Gaussian process's negative log likelihood, with each target at its best scale.
  Gradient backward(const float* slopes);

  const Index size, width, bins, outputs;

 private:
  void embed(const double* rises, const double* mixing);
  void write_system(const double* noise, double between);
  void left_out(const Floats& columns, const Floats& out) const;
  void through_errors(const float* slopes);
  void through_likelihood();
  void through_points(Gradient& gradient);

  const bool is_smooth_;
  bool is_mixed_ = false;
  const simd::Distance& distance_ =
      is_smooth_ ? simd::routines().tiles.sqeuclidean : simd::routines().tiles.manhattan;
  std::vector<Span> group_of_;
  std::vector<std::uint8_t> cell_bins_;
  std::vector<float> cell_fractions_;
  // `inverse_` is A until it is P. `decay_` is exp(-r) for the kernel's radius r.
  const Floats inverse_{size, size}, lower_{size, size}, decay_{size, size};
  const Floats covariance_{size, size}, scratch_{size, size}, in_system_{size, size};
  const Floats targets_{size, outputs}, errors_{size, outputs}, halves_{size, outputs};
  const Floats by_row_{size, outputs}, dual_{outputs, size}, partner_{outputs, size};
  const Floats warped_{width, size}, points_{width, size}, in_points_{width, size};
  const Floats warped_rows_{size, width}, in_rows_{size, width};
  const Index mixed_ = std::min(width, kMostMixed);
  const Floats mixing_{mixed_, mixed_}, square_{mixed_, mixed_};
};

}  // namespace widemargin::ridge
