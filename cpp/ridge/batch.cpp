#include "ridge/batch.hpp"

#include "kernels/kernel.hpp"

namespace widemargin::ridge {

Batch::Batch(Index n, Index d, Index bins, Index t, bool is_smooth)
    : size(n),
      width(d),
      bins(bins),
      outputs(t),
      is_smooth_(is_smooth),
      group_of_(n),
      cell_bins_(Size{n} * d),
      cell_fractions_(Size{n} * d) {}

std::vector<float> Batch::forward(const Examples& examples, std::span<const Index> rows,
                                  const double* rises, const double* mixing, const double* noise,
                                  double between) {
  for (Index first = 0, i = 0; i < size; ++i) {
    const Size row = rows[i];
    std::copy_n(examples.bins + row * width, width, &cell_bins_[Size{i} * width]);
    std::copy_n(examples.fractions + row * width, width, &cell_fractions_[Size{i} * width]);
    std::copy_n(examples.targets + row * outputs, outputs, targets_[i]);
    if (i + 1 < size && examples.groups[rows[i + 1]] == examples.groups[row]) continue;
    std::fill(&group_of_[first], &group_of_[i] + 1, Span{first, i + 1});
    first = i + 1;
  }
  embed(rises, mixing);
  write_system(noise, between);
  invert(inverse_, lower_, size);
  // Row i of `covariance_` is that of its group's (P_gg)^-1.
  for (Index first = 0, count; first < size; first += count) {
    count = group_of_[first].end - first;
    for (Index i = 0; i < count; ++i) std::copy_n(inverse_[first + i] + first, count, scratch_[i]);
    invert(scratch_, lower_, count);
    for (Index i = 0; i < count; ++i) std::copy_n(scratch_[i], count, covariance_[first + i]);
  }
  Sum{targets_, inverse_, dual_}.whole(outputs, size, size);
  transpose(dual_, outputs, size, by_row_);
  left_out(by_row_, errors_);
  std::vector<float> errors(Size{size} * outputs);
  for (Index i = 0; i < size; ++i) std::copy_n(errors_[i], outputs, &errors[Size{i} * outputs]);
  return errors;
}

void Batch::embed(const double* rises, const double* mixing) {
  is_mixed_ = mixing != nullptr;
  std::vector<double> below(bins + 1);
  for (Index c = 0; c < width; ++c, rises += bins) {
    std::partial_sum(rises, rises + bins, below.begin() + 1);
    float* const column = (is_mixed_ ? warped_ : points_)[c];
    for (Size i = 0, cell = c; i < size; ++i, cell += width) {
      column[i] = static_cast<float>(below[cell_bins_[cell]] +
                                     cell_fractions_[cell] * rises[cell_bins_[cell]]);
    }
    if (is_mixed_) std::copy_n(mixing + Size{c} * width, width, mixing_[c]);
  }
  if (is_mixed_) Sum{mixing_, warped_, points_}.whole(width, size, width);
}

// The Laplacian kernel is exp(-r) of the Manhattan distance r. Matern's is (1 + r) exp(-r), where
// r^2 is three times the squared Euclidean distance.
void Batch::write_system(const double* noise, double between) {
  const Kernel exponential("laplacian", {.gamma = 1, .coef0 = 0, .degree = 0});
  const float factor = is_smooth_ ? 3 : 1;
  Sum{points_, points_, inverse_, factor, false, distance_.sum}.upper(size, width);
  for (Index i = 0; i < size; ++i) {
    float* __restrict const a = inverse_[i], * const decay = decay_[i];
    for (Index j = i; is_smooth_ && j < size; ++j) a[j] = std::sqrt(a[j]);
    std::copy(a + i, a + size, decay + i);
    float* const aligned = decay + i - i % kPadding;
    exponential.apply<float>({&aligned, nullptr, nullptr, 1, size - i + i % kPadding, false});
    const float slope = is_smooth_;
    for (Index j = i; j < size; ++j) a[j] = 1 + (1 + slope * a[j]) * decay[j];
    for (Index j = i; j < group_of_[i].end; ++j) a[j] += static_cast<float>(between);
    a[i] += static_cast<float>(noise[i]);
  }
}

// out_g = (P_gg)^-1 columns_g for each group
void Batch::left_out(const Floats& columns, const Floats& out) const {
  for (Index i = 0; i < size; ++i) {
    const auto [first, end] = group_of_[i];
    std::fill_n(out[i], outputs, 0.0f);
    for (Index k = first; k < end; ++k) {
      for (Index t = 0; t < outputs; ++t) out[i][t] += covariance_[i][k - first] * columns[k][t];
    }
  }
}

// Both losses have a gradient in A of the form G + u a' + a u', and set G and the partner u.
Gradient Batch::backward(const float* slopes) {
  slopes ? through_errors(slopes) : through_likelihood();
  Sum{partner_, dual_, in_system_, 1, true}.upper(size, outputs);
  Sum{dual_, partner_, in_system_, 1, true}.upper(size, outputs);
  Gradient gradient;
  for (Index i = 0; i < size; ++i) {
    const float* const row = in_system_[i];
    gradient.noise.push_back(row[i]);
    gradient.between += 2 * std::accumulate(row + i, row + group_of_[i].end, 0.0) - row[i];
  }
  through_points(gradient);
  return gradient;
}

// With h_g = (P_gg)^-1 slopes_g / 2 and the errors e: u = P h, and G = -P D P, where D is
// h e' + e h' within each group and 0 elsewhere.
void Batch::through_errors(const float* slopes) {
  for (Index i = 0; i < size; ++i) {
    for (Index t = 0; t < outputs; ++t) by_row_[i][t] = *slopes++ / 2;
  }
  left_out(by_row_, halves_);
  Sum{halves_, inverse_, partner_}.whole(outputs, size, size);
  // A tile of rows reads D as far as the groups of its first and last row.
  const auto groups = [&](Index top, Index) {
    return Span{group_of_[top].first, group_of_[std::min(top + simd::kTileRows, size) - 1].end};
  };
  for (Index i = 0; i < size; ++i) {
    const auto [first, end] = groups(i - i % simd::kTileRows, 0);
    for (Index k = first; k < end; ++k) {
      float sum = 0;
      for (Index t = 0; group_of_[k].first == group_of_[i].first && t < outputs; ++t) {
        sum += halves_[i][t] * errors_[k][t] + errors_[i][t] * halves_[k][t];
      }
      in_system_[k][i] = sum;
    }
  }
  Sum{in_system_, inverse_, scratch_}.over({0, size}, Span{0, size}, groups);
  Sum{inverse_, scratch_, in_system_, -1}.upper(size, size);
}

// Each target adds n/2 log(y'Py) + 1/2 log det A.
void Batch::through_likelihood() {
  constexpr double kLeastVariance = 1e-6;  // for a batch that is predicted without error
  for (Index t = 0; t < outputs; ++t) {
    double fit = 0;
    for (Index i = 0; i < size; ++i) fit += targets_[i][t] * dual_[t][i];
    const auto factor = static_cast<float>(-0.25 / (fit / size + kLeastVariance));
    for (Index i = 0; i < size; ++i) partner_[t][i] = factor * dual_[t][i];
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = i; j < size; ++j) in_system_[i][j] = 0.5f * outputs * inverse_[i][j];
  }
}

void Batch::through_points(Gradient& gradient) {
  // A pair is twice in A. Its kernel's slope in x is -exp(-r) times sign(x - z), or 3 (x - z).
  const float factor = is_smooth_ ? -6 : -2;
  for (Index c = 0; c < width; ++c) std::fill_n(in_points_[c], padded(size), 0.0f);
  for (Index top = 0; top < size; top += simd::kPulledRows) {
    for (Index r = 0, i = top; r < simd::kPulledRows; ++r, ++i) {
      float* __restrict const weights = scratch_[r];
      std::fill(weights + top - top % kPadding, weights + padded(size), 0.0f);
      for (Index j = i + 1; j < size; ++j) weights[j] = factor * in_system_[i][j] * decay_[i][j];
    }
    for (Index c = 0; c < width; ++c) {
      distance_.pull({scratch_[0], scratch_.stride()}, points_[c], top, size, in_points_[c]);
    }
  }
  if (is_mixed_) {
    transpose(warped_, width, size, warped_rows_);
    transpose(in_points_, width, size, in_rows_);
    Sum{warped_rows_, in_rows_, square_}.whole(width, width, size);
    for (Index c = 0; c < width; ++c)
      gradient.mixing.insert(gradient.mixing.end(), square_[c], square_[c] + width);
    transpose(mixing_, width, width, square_);
    Sum{square_, in_points_, warped_}.whole(width, size, width);
  }
  // A cell moves with the whole rise of each bin below its own, and with a fraction of that.
  gradient.rises.resize(Size{width} * bins);
  std::vector<double> sums(bins);
  for (Index c = 0; c < width; ++c) {
    double* const rises = &gradient.rises[Size{c} * bins];
    const float* const column = (is_mixed_ ? warped_ : in_points_)[c];
    std::ranges::fill(sums, 0);
    for (Size i = 0, cell = c; i < size; ++i, cell += width) {
      sums[cell_bins_[cell]] += column[i];
      rises[cell_bins_[cell]] += column[i] * cell_fractions_[cell];
    }
    double above = 0;
    for (Index bin = bins; bin-- > 0; above += sums[bin]) rises[bin] += above;
  }
}

}  // namespace widemargin::ridge
