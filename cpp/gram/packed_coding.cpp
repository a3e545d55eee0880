#include "gram/packed_coding.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gram/strips.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {

class PackedCoding::PackedPanel final : public Panel {
 public:
  PackedPanel(const PackedCoding& coding, std::shared_ptr<const PackedRows> source,
              std::span<const Index> rows)
      : coding_(coding), source_(std::move(source)), rows_(rows.begin(), rows.end()) {
    EXPECTS(size_ > 0);
    const std::uint32_t flip = gram_.product().signed_strips ? 0x80808080 : 0;
    const auto words = [&](Index j) { return source_->words(rows[j]); };
    words_ = coding.encoding_.format == Encoding::Format::bits
                 ? transpose_bits(gram_.product(), size_, gram_.width(), words)
                 : transpose<std::uint32_t>(gram_.product(), size_, gram_.width(), words,
                                            [flip](std::uint32_t word) { return word ^ flip; });
    for (Index j = 0; j < size_; ++j) {
      const PackedRows::Terms& terms = source_->terms(rows[j]);
      terms_[j] = core_term(terms);
      owns_[j] = own(terms);
      has_owns_ |= owns_[j] != 0;
    }
    std::fill_n(terms_.data() + size_, padded(size_) - size_, terms_[size_ - 1]);
    std::fill_n(owns_.data() + size_, padded(size_) - size_, owns_[size_ - 1]);
    const Index places = length(coding.encoding_.remainder);
    if (places == 0) return;
    postings_.emplace(source_->remainders(), rows, places, coding.encoding_.common,
                      coding.remainder_weights_);
  }

  void measure(std::span<const Index> rows, float* const* out) const override {
    compute(rows, out, gram_.product().to_float);
  }

  void measure(std::span<const Index> rows, double* const* out) const override {
    EXPECTS(coding_.has_float64());
    compute(rows, out, gram_.product().to_double);
  }

  Extent extent(Index j) const override { return source_->terms(rows_[j]).extent; }

 private:
  // An overlap gives scale * (term + term - 2 x.z). Without terms, that is a dot product.
  std::uint32_t core_term(const PackedRows::Terms& terms) const { return is_dot_ ? 0 : terms.core; }
  double scale() const {
    const double step = coding_.encoding_.step;
    return is_dot_                                      ? -step * step / 2
           : coding_.quantity_ == Quantity::sqeuclidean ? step * step
                                                        : step;
  }
  double own(const PackedRows::Terms& terms) const {
    return is_dot_ ? terms.along_origin + coding_.squared_origin_ / 2 : terms.sparse;
  }

  template <class Real>
  void compute(std::span<const Index> all, Real* const* out, simd::Measure<Real>* routine) const {
    constexpr Index kMost = 4 * kBatchRows;
    const simd::Strips strips{words_.data(), terms_.data(), nullptr, scale(), gram_.width(), size_};
    for (Index top = 0; top < length(all); top += kMost) {
      const auto rows = piece_of(all, top / kMost, kMost);
      const void* words[kMost];
      const std::uint64_t* nonzero[kMost];
      std::uint32_t terms[kMost];
      for (Index r = 0; r < length(rows); ++r) {
        words[r] = gram_.words(rows[r]);
        nonzero[r] = gram_.nonzero(rows[r]);
        terms[r] = core_term(gram_.terms(rows[r])) - gram_.terms(rows[r]).bias;
      }
      routine(simd::Batch{words, nonzero, terms, length(rows)}, strips, out + top);
      for (Index r = 0; r < length(rows); ++r) {
        if (postings_ && r + 1 < length(rows)) gram_.remainders()[rows[r + 1]].prefetch();
        add_other_columns(rows[r], out[top + r]);
      }
    }
  }

  // A sparse distance is own + own - 2 * overlap. Where that cancels, it is summed directly.
  template <class Real>
  void add_other_columns(Index row, Real* out) const {
    const double row_own = own(gram_.terms(row));
    if (!postings_ && !has_owns_ && row_own == 0) return;
    // Between calls, the overlaps are all zero.
    thread_local std::vector<double> overlaps;
    thread_local std::vector<Index> cancelled;
    if (length(overlaps) < padded(size_)) {
      cancelled.resize(padded(size_));
      overlaps.resize(padded(size_));
    }
    const simd::SparseTerms terms{row_own, owns_.data(), is_dot_ ? 1.0 : -2.0, overlaps.data(),
                                  size_};

    const bool overlap = postings_ && add_overlaps(gram_.remainders()[row], overlaps.data());
    const Index count =
        overlap && !is_dot_ ? simd::routines().columns.cancelled(terms, cancelled.data()) : 0;
    for (const Index j : std::span(cancelled).first(count)) {
      out[j] += static_cast<Real>(source_->terms(rows_[j]).unshared +
                                  widemargin::measure(coding_.quantity_,
                                                      gram_.remainders()[row].entries(),
                                                      source_->remainders()[rows_[j]].entries(),
                                                      coding_.remainder_weights_));
      overlaps[j] = (row_own + owns_[j]) / 2;
    }
    simd::arithmetic<Real>().add_sparse(terms, out);
  }

  bool add_overlaps(const SparseRow& row, double* sums) const {
    const auto add = [&](auto overlap) { return postings_->add(row, overlap, sums); };
    switch (coding_.quantity_) {
      case Quantity::manhattan:
        return add(
            [](double x, double z) { return std::max({std::min(x, z), -std::max(x, z), 0.0}); });
      case Quantity::chi2:
        return add([](double x, double z) { return 2 * x * (z / (x + z)); });
      default:
        return add([](double x, double z) { return x * z; });
    }
  }

  const PackedCoding& coding_;
  const PackedRows& gram_ = *coding_.rows_;
  const bool is_dot_ = coding_.quantity_ == Quantity::dot;
  const std::shared_ptr<const PackedRows> source_;
  const std::vector<Index> rows_;
  const Index size_ = length(rows_);
  Buffer<std::uint32_t> words_, terms_{padded(size_)};
  Buffer<double> owns_{padded(size_)};
  bool has_owns_ = false;
  std::optional<Postings> postings_;
};

PackedCoding::PackedCoding(std::shared_ptr<const PackedRows> rows, Quantity quantity)
    : rows_(std::move(rows)), encoding_(rows_->encoding()), quantity_(quantity) {
  EXPECTS(quantity == encoding_.quantity ||
          (quantity == Quantity::dot && encoding_.quantity == Quantity::sqeuclidean &&
           encoding_.weights.empty()));
  if (!encoding_.weights.empty()) {
    for (const Index c : encoding_.remainder) remainder_weights_.push_back(encoding_.weights[c]);
  }
  for (const double value : encoding_.origin) squared_origin_ += value * value;
  for (Index row = 0; row < rows_->height(); ++row) {
    widest_.radius = std::max(widest_.radius, extent(row).radius);
    widest_.residual = std::max(widest_.residual, extent(row).residual);
  }
  for (const SparseRow& row : rows_->remainders()) {
    longest_remainder_ = std::max(longest_remainder_, length(row.places));
  }
}

std::unique_ptr<Panel> PackedCoding::pack(std::span<const Index> rows) const {
  return std::make_unique<PackedPanel>(*this, rows_, rows);
}

std::unique_ptr<Panel> PackedCoding::pack(const Queries& queries) const {
  return std::make_unique<PackedPanel>(*this, std::make_shared<PackedRows>(*rows_, queries),
                                       numbers(0, length(queries.rows)));
}

Error PackedCoding::error(const Extent& row, double roundoff, Case which) const {
  Error error = which == Case::worst ? worst_error(row, roundoff) : typical_error(row, roundoff);
  error.absolute += underflow(roundoff);
  return error;
}

// A sum of n products is within n u / (1 - n u) of the sum of their sizes (Higham, Accuracy and
// Stability of Numerical Algorithms, section 3.1). The other row's radius is at most this row's
// plus their distance, so a far row widens no bound but its own.
Error PackedCoding::worst_error(const Extent& row, double roundoff) const {
  const auto of_sum = [](double terms, double unit) {
    return terms * unit / std::max(1 - terms * unit, 0.0);
  };
  const bool is_floats = !encoding_.is_integer(), is_shifted = !encoding_.origin.empty();
  // Products are summed in chunks of 64, so a term meets only its chunk's and then the chunks.
  const Index width = length(encoding_.core);
  const Index chain =
      encoding_.quantity == Quantity::sqeuclidean ? std::min(width, 64) + width / 64 : width;
  const double core = is_floats ? of_sum(chain + 6, kRoundoff<float>) : 0;
  const double wide =
      of_sum(length(encoding_.origin) + 2.0 * longest_remainder_ + 4, kRoundoff<double>);
  // Rounding moves a row by this share of its radius, and a lattice by its residual.
  const double share = is_floats ? 1.01 * kRoundoff<float> : is_shifted * 4 * kRoundoff<double>;
  const double residuals = row.residual + widest_.residual;

  if (quantity_ == Quantity::dot) {
    const double origin = std::sqrt(squared_origin_), radii = row.radius * widest_.radius;
    return {.absolute = is_shifted * (core + 2 * share + 3 * roundoff + wide) * radii +
                        row.residual * widest_.radius +
                        widest_.residual * (row.radius + row.residual) +
                        wide * origin * (row.radius + widest_.radius + origin),
            .relative = 2 * roundoff + wide};
  }
  const double sparse = longest_remainder_ > 0 ? wide / simd::kCancelled : wide;
  const double relative = 4 * roundoff + 3 * share + sparse;
  const double moved = residuals + 2 * share * row.radius;
  if (quantity_ == Quantity::sqeuclidean) {
    // The core errs by its share of both squared radii.
    const double own = row.radius * row.radius, other = widest_.radius * widest_.radius;
    return {.absolute = core * (own + std::min(other, 2 * own)),
            .relative = relative + (other <= 2 * own ? 0 : 2 * core),
            .shift = moved};
  }
  // A chi-squared term has a slope of up to 3, and the other radius may be 3 times this one.
  return {.absolute = moved * (quantity_ == Quantity::chi2 ? 6 : 1), .relative = relative + core};
}

Error PackedCoding::typical_error(const Extent& row, double roundoff) const {
  const double core = encoding_.is_integer() ? 0 : 2 * kRoundoff<float>;
  // Residuals point every way, so only a small part of them lies along any one difference.
  const double moved = (row.residual + widest_.residual) / std::sqrt(length(encoding_.core) + 1.0);
  if (quantity_ == Quantity::dot) {
    const double rounding = encoding_.origin.empty() ? 0 : std::max(core, roundoff);
    return {.absolute = (rounding * row.radius + moved) * widest_.radius +
                        kRoundoff<double> * squared_origin_,
            .relative = roundoff};
  }
  if (quantity_ == Quantity::sqeuclidean) {
    return {.absolute = 2 * core * row.radius * row.radius, .relative = roundoff, .shift = moved};
  }
  return {.absolute = core * row.radius / 2 + moved, .relative = roundoff + core};
}

}  // namespace widemargin
