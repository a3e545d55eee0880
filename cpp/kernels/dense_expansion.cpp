#include "kernels/dense_expansion.hpp"

#include "simd/dispatch.hpp"

namespace widemargin {

using simd::kQueriesAtOnce, simd::kStripRows;

DenseExpansion::DenseExpansion(const Kernel& kernel, const float* vectors, Index height,
                               Index width, const double* coef, std::span<const double> intercepts)
    : kernel_(kernel),
      height_(height),
      width_(width),
      intercepts_(intercepts.begin(), intercepts.end()),
      strips_(Size{padded(height)} * width),
      halves_(padded(height)),
      coef_(Size{height} * size()) {
  for (Size j = 0; j < height; ++j, vectors += width) {
    float* const lane = &strips_[(j - j % kStripRows) * width + j % kStripRows];
    for (Size c = 0; c < width; ++c) lane[c * kStripRows] = vectors[c];
    for (Size p = 0; p < size(); ++p) coef_[p * height + j] = *coef++;
    halves_[j] = half_term(vectors);
  }
}

template <class T>
double DenseExpansion::half_term(const T* row) const {
  const bool is_squared = kernel_.quantity() == Quantity::sqeuclidean;
  double sum = 0;
  for (Index c = 0; c < width_; ++c) sum += is_squared ? double{row[c]} * row[c] : row[c];
  return sum / 2;
}

void DenseExpansion::evaluate(const double* queries, Index count, double* out,
                              ThreadPool& pool) const {
  const simd::Routines& routines = simd::routines();
  const simd::Distance& distance = kernel_.quantity() == Quantity::sqeuclidean
                                       ? routines.tiles.sqeuclidean
                                       : routines.tiles.manhattan;
  pool.for_ranges(count, kPadding, [&](Index first, Index end) {
    const Block<double> values(kQueriesAtOnce, height_);
    double halves[kQueriesAtOnce];
    for (Index some; first < end; first += some) {
      some = end - first >= kQueriesAtOnce ? kQueriesAtOnce : 1;
      const double* const rows = queries + Size{first} * width_;
      for (Size r = 0; r < some; ++r) halves[r] = half_term(rows + r * width_);
      const simd::Overlaps overlaps{rows,   halves,          strips_.data(), halves_.data(),
                                    width_, padded(height_), values.rows()};
      (some == 1 ? distance.to_one : distance.to_several)(overlaps);
      kernel_.apply<double>({values.rows(), nullptr, nullptr, some, height_, false});
      for (Size r = 0; r < some; ++r) {
        for (Size p = 0; p < size(); ++p) {
          out[(first + r) * size() + p] =
              intercepts_[p] + routines.columns.dot(values[r], coef_.data() + p * height_, height_);
        }
      }
    }
    pool.check();
  });
}

}  // namespace widemargin
