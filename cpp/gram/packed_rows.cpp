#include "gram/packed_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "simd/dispatch.hpp"

namespace widemargin {

static_assert(std::endian::native == std::endian::little, "levels are packed as little-endian");

// Codes one row after another, with its own scratch space.
class PackedRows::Coder {
 public:
  explicit Coder(PackedRows& packed)
      : packed_(packed),
        values_(encoding_.origin.size()),
        core_(encoding_.core.size()),
        zeros_(core_.size()),
        levels_(Size{packed.width_} * packed.product_.features_per_word) {
    std::vector<bool> is_constant(values_.size(), true);
    for (const Index column : encoding_.core) {
      if (runs_.empty() || runs_.back().first + runs_.back().size != column) {
        runs_.push_back({column, 0});
      }
      ++runs_.back().size;
      is_constant[column] = false;
      if (is_squared_ && encoding_.weights.empty())
        core_origin_.push_back(encoding_.origin[column]);
      if (encoding_.weights.empty()) continue;
      factors_.push_back(is_squared_ ? std::sqrt(encoding_.weights[column])
                                     : encoding_.weights[column]);
    }
    if (core_origin_ == zeros_) core_origin_.clear();
    if (values_.empty()) return;
    for (const Index column : encoding_.remainder) is_constant[column] = false;
    for (Index column = 0; column < length(values_); ++column) {
      if (is_constant[column]) constants_.push_back(column);
    }
  }

  void code(const Matrix& matrix, Index source, Index row) {
    Terms& terms = packed_.terms_[row];
    double radius = 0;
    if (encoding_.origin.empty()) {
      take_stored(matrix.entries(source), row);
    } else {
      matrix.widen(source, values_.data());
      take_sparse_columns(row);
      radius = take_core(row);
    }
    terms.sparse += terms.unshared;
    terms.extent.radius = root(radius + terms.sparse);
  }

 private:
  // Adjacent core columns, which are copied together.
  struct Run {
    Index first, size;
  };

  double root(double distance) const { return is_squared_ ? std::sqrt(distance) : distance; }

  // From the origin. Against zero, the chi-squared distance is the Manhattan distance.
  double core_distance() const {
    const bool is_chi2 = encoding_.quantity == Quantity::chi2;
    const int quantity = static_cast<int>(is_chi2 ? Quantity::manhattan : encoding_.quantity);
    return simd::reader<double>().measure[quantity](core_.data(), zeros_.data(), length(core_));
  }

  // Takes a value outside the core. A constant column has no place.
  void take(Index row, Index column, Index place, double offset) {
    if (offset == 0) return;
    Terms& terms = packed_.terms_[row];
    const double weight = encoding_.weights.empty() ? 1 : encoding_.weights[column];
    (place < 0 ? terms.unshared : terms.sparse) +=
        weight * (is_squared_ ? offset * offset : std::abs(offset));
    if (!encoding_.origin.empty()) terms.along_origin += encoding_.origin[column] * offset;
    if (place < 0) return;
    packed_.remainders_[row].places.push_back(place);
    packed_.remainders_[row].values.push_back(offset);
  }

  void take_stored(const Entries& stored, Index row) {
    const std::vector<Index>& columns = encoding_.remainder;
    if (!columns.empty()) {
      packed_.remainders_[row].places.reserve(stored.columns.size());
      packed_.remainders_[row].values.reserve(stored.columns.size());
    }
    // The common columns come first. A column that the Gram's rows lack has no place.
    const auto rare = columns.begin() + encoding_.common;
    std::vector<Index> others;
    for (Index k = 0; k < length(stored.columns); ++k) {
      const auto found = std::lower_bound(columns.begin(), rare, stored.columns[k]);
      if (found == rare || *found != stored.columns[k]) {
        others.push_back(k);
      } else {
        take(row, *found, found - columns.begin(), stored.values[k]);
      }
    }
    for (const Index k : others) {
      const auto found = std::lower_bound(rare, columns.end(), stored.columns[k]);
      const bool is_known = found != columns.end() && *found == stored.columns[k];
      take(row, stored.columns[k], is_known ? found - columns.begin() : -1, stored.values[k]);
    }
  }

  void take_sparse_columns(Index row) {
    const auto offset = [&](Index column) { return values_[column] - encoding_.origin[column]; };
    for (Index place = 0; place < length(encoding_.remainder); ++place) {
      take(row, encoding_.remainder[place], place, offset(encoding_.remainder[place]));
    }
    for (const Index column : constants_) take(row, column, -1, offset(column));
  }

  // Returns the core's distance from the origin.
  double take_core(Index row) {
    const simd::Columns& columns = simd::routines().columns;
    double* next = core_.data();
    for (const auto [first, size] : runs_) {
      columns.subtract(&values_[first], size, &encoding_.origin[first], next);
      next += size;
    }
    packed_.terms_[row].along_origin +=
        columns.dot(core_origin_.data(), core_.data(), length(core_origin_));
    for (Index k = 0; k < length(factors_); ++k) core_[k] *= factors_[k];

    std::uint32_t* const words = &packed_.words_[Size{row} * packed_.width_];
    Terms& terms = packed_.terms_[row];
    const double distance =
        encoding_.is_integer() ? write_levels(words, terms) : write_floats(words, terms);
    for (Index chunk = 0; chunk < packed_.mask_width_; ++chunk) {
      packed_.nonzero_[Size{row} * packed_.mask_width_ + chunk] =
          columns.nonzero(words + 64 * chunk, std::min(64, packed_.width_ - 64 * chunk));
    }
    return distance;
  }

  double write_floats(std::uint32_t* words, Terms& terms) const {
    for (Index w = 0; w < length(core_); ++w) {
      words[w] = std::bit_cast<std::uint32_t>(static_cast<float>(core_[w]));
    }
    const double distance = core_distance();
    terms.core = std::bit_cast<std::uint32_t>(static_cast<float>(distance));
    return distance;
  }

  double write_levels(std::uint32_t* words, Terms& terms) {
    const std::uint8_t* const levels = levels_.data();
    const auto [sum, squares] = simd::routines().columns.quantise(
        core_.data(), length(core_), encoding_.step, encoding_.top_level(), levels_.data());
    const simd::Product& product = packed_.product_;
    const Index width = packed_.width_;
    if (product.features_per_word == 4) {
      std::copy_n(levels, 4 * width, reinterpret_cast<std::uint8_t*>(words));
    } else if (product.features_per_word == 2) {
      for (Index w = 0; w < width; ++w) words[w] = levels[2 * w] | levels[2 * w + 1] << 16;
    } else {
      // Eight bytes of 0 or 1, each shifted to a bit of its own. The order of features is free.
      for (Index w = 0; w < width; ++w) {
        std::uint32_t quads[8], word = 0;
        std::memcpy(quads, levels + 32 * w, sizeof quads);
        for (int k = 0; k < 8; ++k) word |= quads[k] << k;
        words[w] = word;
      }
    }
    terms.core = static_cast<std::uint32_t>(is_squared_ ? squares : sum);
    terms.bias = static_cast<std::uint32_t>(256 * sum * product.signed_strips);
    // The integer sums of a query that lies so far out would wrap.
    terms.extent.residual = squares > kMostSquaredLevels ? kInfinity : root(core_distance());
    const double radius = encoding_.step * root(terms.core) + terms.extent.residual;
    return is_squared_ ? radius * radius : radius;
  }

  PackedRows& packed_;
  const Encoding& encoding_ = packed_.encoding();
  const bool is_squared_ = encoding_.quantity == Quantity::sqeuclidean;
  std::vector<Run> runs_;
  std::vector<Index> constants_;
  std::vector<double> core_origin_, factors_;  // each empty where it would change nothing
  std::vector<double> values_, core_, zeros_;
  std::vector<std::uint8_t> levels_;
};

PackedRows::PackedRows(std::shared_ptr<const Encoding> encoding, const simd::Product& product,
                       Index height)
    : encoding_(std::move(encoding)),
      product_(product),
      width_(ceil_div(length(encoding_->core), product_.features_per_word)),
      mask_width_(ceil_div(width_, 64)),
      words_(Size{height} * width_ + 1),
      nonzero_(Size{height} * mask_width_ + 1),
      terms_(height),
      remainders_(encoding_->remainder.empty() ? 0 : height) {}

PackedRows::PackedRows(std::shared_ptr<const Encoding> encoding, const Matrix& rows,
                       ThreadPool& pool)
    : PackedRows(encoding, encoding->product(), rows.height) {
  const Index size = std::max(16, (1 << 18) / (length(encoding->origin) + 64));
  pool.for_ranges(rows.height, size, [&](Index first, Index end) {
    Coder coder(*this);
    for (Index row = first; row < end; ++row) coder.code(rows, row, row);
  });
}

PackedRows::PackedRows(const PackedRows& model, const Queries& queries)
    : PackedRows(model.encoding_, model.product_, length(queries.rows)) {
  Coder coder(*this);
  for (Index row = 0; row < height(); ++row) coder.code(queries.matrix, queries.rows[row], row);
}

}  // namespace widemargin
