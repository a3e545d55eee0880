#include "gram/coded_space.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "simd/dispatch.hpp"

namespace widemargin {

using Format = Encoding::Format;

static_assert(std::endian::native == std::endian::little, "levels are packed as little-endian");

const simd::Product& product_for(Format format) {
  const simd::Routines& set = simd::routines();
  const simd::Product* products[] = {&set.bits, &set.small, &set.bytes, &set.floats, &set.doubles};
  return *products[static_cast<int>(format)];
}

struct CodedSpace::Scratch {
  // Adjacent core columns, which are copied together.
  struct Run {
    Index first, size;
  };
  std::vector<Run> runs;
  std::vector<double> values;
  std::vector<std::uint8_t> levels, core_levels;

  Scratch(const Encoding& encoding, Index padded_core)
      : values(encoding.origin.size()), levels(values.size()), core_levels(padded_core) {
    for (const Index column : encoding.core) {
      if (runs.empty() || runs.back().first + runs.back().size != column) {
        runs.push_back({column, 0});
      }
      ++runs.back().size;
    }
  }
};

CodedSpace::CodedSpace(const Rows& rows, Encoding encoding, Team& team)
    : encoding_(std::move(encoding)),
      product_(product_for(encoding_.format)),
      width_(ceil_div(length(encoding_.core), product_.features_per_word)),
      mask_width_(ceil_div(width_, 64)),
      words_(Size{rows.height()} * width_ * product_.word_bytes),
      nonzero_(Size{rows.height()} * mask_width_),
      row_terms_(Size{rows.height()} * product_.word_bytes),
      strip_terms_(Size{rows.height()} * product_.word_bytes),
      core_norms_(rows.height()),
      remainder_norms_(rows.height()),
      remainders_(rows.height()) {
  const Index size = std::max(16, (1 << 18) / (length(encoding_.origin) + 64));
  team.for_each(ceil_div(rows.height(), size), [&](Index slice) {
    Scratch scratch(encoding_, width_ * product_.features_per_word);
    const Index end = std::min<Size>(Size{slice + 1} * size, rows.height());
    for (Index row = slice * size; row < end; ++row) encode(rows, row, scratch);
  });
  for (const auto& entries : remainders_) {
    longest_remainder_ = std::max(longest_remainder_, length(entries));
  }
}

void CodedSpace::encode(const Rows& rows, Index row, Scratch& scratch) {
  const std::vector<Index>& columns = encoding_.remainder;
  std::vector<Entry>& entries = remainders_[row];
  if (encoding_.origin.empty()) {
    const Rows::Entries stored = rows.entries(row);
    entries.reserve(stored.columns.size());
    for (Index k = 0; k < length(stored.columns); ++k) {
      const auto place = std::ranges::lower_bound(columns, stored.columns[k]) - columns.begin();
      entries.push_back({static_cast<Index>(place), stored.values[k]});
    }
  } else {
    rows.widen(row, scratch.values.data());
    for (Index place = 0; place < length(columns); ++place) {
      const double value = scratch.values[columns[place]] - encoding_.origin[columns[place]];
      if (value != 0) entries.push_back({place, value});
    }
  }
  for (const Entry& entry : entries) remainder_norms_[row] += entry.value * entry.value;

  if (encoding_.is_integer()) {
    encode_levels(row, scratch);
  } else if (encoding_.format == Format::floats) {
    encode_reals<float>(row, scratch.values.data());
  } else {
    encode_reals<double>(row, scratch.values.data());
  }
}

void CodedSpace::encode_levels(Index row, Scratch& scratch) {
  simd::routines().columns.quantise(scratch.values.data(), length(scratch.values),
                                    encoding_.origin.data(), encoding_.step, scratch.levels.data());
  std::uint8_t* const levels = scratch.core_levels.data();
  std::uint8_t* next = levels;
  for (const auto [first, size] : scratch.runs) {
    next = std::copy_n(scratch.levels.data() + first, size, next);
  }

  auto* const words = words_of<std::uint32_t>(row);
  const Index width = width_;
  if (product_.features_per_word == 4) {
    std::memcpy(words, levels, 4 * width);
  } else if (product_.features_per_word == 2) {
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
  mark_nonzero(row, words);

  std::uint32_t sum = 0, norm = 0;
  for (const std::uint8_t level : scratch.core_levels) sum += level, norm += level * level;
  core_norms_[row] = norm * encoding_.step * encoding_.step;
  static_cast<std::uint32_t*>(strip_terms_.get())[row] = norm;
  // x.(y - 128) = x.y - 128 sum(x)
  static_cast<std::uint32_t*>(row_terms_.get())[row] = norm - 256 * sum * product_.signed_strips;
}

template <class Real>
void CodedSpace::encode_reals(Index row, const double* values) {
  Real* const words = words_of<Real>(row);
  double norm = 0;
  for (Index w = 0; w < width_; ++w) {
    const Index column = encoding_.core[w];
    words[w] = static_cast<Real>(values[column] - encoding_.origin[column]);
    norm += static_cast<double>(words[w]) * words[w];
  }
  mark_nonzero(row, words);
  core_norms_[row] = norm;
  static_cast<Real*>(row_terms_.get())[row] = static_cast<Real>(norm);
  static_cast<Real*>(strip_terms_.get())[row] = static_cast<Real>(norm);
}

template <class Word>
void CodedSpace::mark_nonzero(Index row, const Word* words) {
  // A difference, unlike a product, is not zero where one side is.
  constexpr bool kKeepAll = std::is_same_v<Word, double>;
  for (Index chunk = 0; chunk < mask_width_; ++chunk) {
    std::uint64_t mask = 0;
    for (Index bit = 0; bit < std::min(64, width_ - 64 * chunk); ++bit) {
      mask |= std::uint64_t{kKeepAll || words[64 * chunk + bit] != 0} << bit;
    }
    nonzero_[Size{row} * mask_width_ + chunk] = mask;
  }
}

// The part of a row's squared norm that goes through a floating-point dot product.
double CodedSpace::inexact_norm(Index row) const {
  return remainder_norms_[row] + (encoding_.format == Format::floats ? core_norms_[row] : 0);
}

Quality CodedSpace::quality() const {
  double inexact = 0;
  for (Index row = 0; row < length(core_norms_); ++row) inexact += inexact_norm(row);
  return {encoding_.cost, kFloatDotError * inexact / length(core_norms_), encoding_.is_precise};
}

// With u = 2^-24 and m rounded operations, a computed squared distance is within
// m u (d^2 + 2 |x|^2 + 2 |y|^2) of that between the coded rows (Higham, Accuracy and Stability of
// Numerical Algorithms, section 3.1), where the norms are the inexact ones. As |y|^2 is at most
// 2 |x|^2 + 2 d^2, that is within m u (5 d^2 + 6 |x|^2). Coding moves d by twice the displacement.
double CodedSpace::doubt_limit(Index row, double computed) const {
  const Index operations = 12 + longest_remainder_ + (encoding_.format == Format::floats) * width_;
  const double unit = 0x1p-24 * operations, relative = 5 * unit;
  if (relative >= 0.5) return std::numeric_limits<double>::infinity();
  const double absolute = 6 * unit * inexact_norm(row) + operations * 0x1p-126;
  const double truly = std::sqrt((std::max(computed, 0.0) + absolute) / (1 - relative));
  const double rival = truly + 4 * encoding_.displacement;
  return rival * rival * (1 + relative) + absolute;
}

class CodedSpace::CodedPanel final : public Panel {
 public:
  CodedPanel(const CodedSpace& space, std::span<const Index> rows)
      : space_(space),
        size_(length(rows)),
        words_(Size{padded(size_)} * space.width_ * space.product_.word_bytes),
        terms_(Size{padded(size_)} * space.product_.word_bytes),
        float_extras_(padded(size_)),
        double_extras_(padded(size_)),
        postings_(space.remainders_, rows, length(space.encoding_.remainder)) {
    if (space.product_.word_bytes == 4) {
      transpose<std::uint32_t>(rows);
    } else {
      transpose<std::uint64_t>(rows);
    }
  }

  void distances(std::span<const Index> rows, float* const* out) const override {
    compute(space_.product_.to_float, float_extras_, rows, out);
  }

  void distances(std::span<const Index> rows, double* const* out) const override {
    compute(space_.product_.to_double, double_extras_, rows, out);
  }

 private:
  // The padding repeats the last row, so that every value computed is an ordinary one.
  template <class Word>
  void transpose(std::span<const Index> rows) {
    const Index strip = space_.product_.strip, width = space_.width_;
    const Word flip = space_.product_.signed_strips ? 0x80808080 : 0;
    for (Index j = 0; j < padded(size_); ++j) {
      const Index row = rows[std::min(j, size_ - 1)];
      const Word* source = space_.words_of<Word>(row);
      Word* target = static_cast<Word*>(words_.get()) + Size{j - j % strip} * width + j % strip;
      for (Size w = 0; w < width; ++w) target[w * strip] = source[w] ^ flip;
      static_cast<Word*>(terms_.get())[j] = static_cast<Word*>(space_.strip_terms_.get())[row];
      double_extras_[j] = space_.remainder_norms_[row];
      float_extras_[j] = static_cast<float>(double_extras_[j]);
    }
  }

  template <class Real>
  void compute(simd::Distances<Real>* routine, const Buffer<Real>& extras,
               std::span<const Index> rows, Real* const* out) const {
    const simd::CodedRows coded{.words = space_.words_.get(),
                                .nonzero = space_.nonzero_.data(),
                                .terms = space_.row_terms_.get(),
                                .extras = space_.remainder_norms_.data(),
                                .width = space_.width_,
                                .scale = space_.encoding_.step * space_.encoding_.step};
    routine(coded, rows.data(), length(rows), {words_.get(), terms_.get(), extras.data(), size_},
            out);
    if (space_.encoding_.remainder.empty()) return;
    for (Index r = 0; r < length(rows); ++r)
      postings_.subtract_twice(space_.remainders_[rows[r]], out[r]);
  }

  const CodedSpace& space_;
  const Index size_;
  Memory words_, terms_;
  Buffer<float> float_extras_;
  Buffer<double> double_extras_;
  const Postings postings_;
};

std::unique_ptr<Panel> CodedSpace::pack(std::span<const Index> rows) const {
  return std::make_unique<CodedPanel>(*this, rows);
}

}  // namespace widemargin
