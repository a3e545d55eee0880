#include "gram/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/buffer.hpp"
#include "gram/coded_space.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

using Format = Encoding::Format;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kSampleRows = 1024;
constexpr Index kTopLevel = 255;
// The cycles for one product in the sparse remainder. Empirical.
constexpr double kSparseCycles = 3;

// Runs `body(state, row)` over all widened rows, with a copy of `start` for each of a few slices.
template <class State, class Body>
std::vector<State> over_slices(const Rows& rows, const State& start, Team& team, Body body) {
  const Index slices = std::clamp<Size>(Size{rows.height()} * rows.width() >> 18, 1, 32);
  const Index size = ceil_div(rows.height(), slices);
  std::vector<State> states(slices, start);
  team.for_each(slices, [&](Index slice) {
    const Buffer<double> values(rows.width());
    const Index end = std::min<Size>(Size{slice + 1} * size, rows.height());
    for (Index row = slice * size; row < end; ++row) {
      if (row % 1024 == 0) team.check();
      rows.widen(row, values.data());
      body(states[slice], values.data());
    }
  });
  return states;
}

struct Ranges {
  std::vector<double> low, high, sum;
};

// What the choice needs to know of each column. The ranges are exact; the rest is from a sample.
struct Survey : Ranges {
  std::vector<Index> varying;
  std::vector<double> density;    // the share of values above the lowest
  std::vector<double> least_gap;  // from the lowest value to the next
  std::vector<double> centre;     // the lowest value if most are there, else the mean
  double spread = 0;              // the mean squared distance from the centre

  Survey(const Rows& rows, Team& team) {
    const Index width = rows.width();
    Ranges& all = *this;
    all = {std::vector(width, kInfinity), std::vector(width, -kInfinity), std::vector(width, 0.0)};
    const auto extend = [&](Ranges& part, const double* row) {
      simd::routines().columns.extend(row, width, part.low.data(), part.high.data(),
                                      part.sum.data());
    };
    for (const Ranges& part : over_slices(rows, all, team, extend)) {
      for (Index c = 0; c < width; ++c) {
        low[c] = std::min(low[c], part.low[c]);
        high[c] = std::max(high[c], part.high[c]);
        sum[c] += part.sum[c];
      }
    }
    for (Index c = 0; c < width; ++c) {
      if (high[c] > low[c]) varying.push_back(c);
    }
    sample(rows);
  }

  double range(Index column) const { return high[column] - low[column]; }

 private:
  void sample(const Rows& rows) {
    const Index width = rows.width(), count = std::min(rows.height(), kSampleRows);
    std::vector<double> values(width), squares(width);
    density.assign(width, 0);
    least_gap.assign(width, kInfinity);
    for (Index k = 0; k < count; ++k) {
      rows.widen(Size{k} * rows.height() / count, values.data());
      for (Index c = 0; c < width; ++c) {
        const double gap = values[c] - low[c], deviation = values[c] - sum[c] / rows.height();
        density[c] += (gap > 0) / static_cast<double>(count);
        least_gap[c] = std::min(least_gap[c], gap > 0 ? gap : kInfinity);
        squares[c] += deviation * deviation / count;
      }
    }
    centre = low;
    for (const Index c : varying) {
      const double mean = sum[c] / rows.height();
      if (density[c] > 0.5) centre[c] = mean;
      spread += squares[c] + (mean - centre[c]) * (mean - centre[c]);
    }
  }
};

void estimate_cost(Encoding& encoding, const Survey& survey) {
  const simd::Product& product = product_for(encoding.format);
  encoding.cost = ceil_div(length(encoding.core), product.features_per_word) *
                  static_cast<double>(product.cycles_per_word);
  for (const Index c : encoding.remainder) {
    encoding.cost += kSparseCycles * survey.density[c] * survey.density[c];
  }
}

// The step that most columns share, if their ranges hold few enough of it.
std::optional<double> common_step(const Survey& survey) {
  std::vector<double> steps;
  for (const Index c : survey.varying) {
    // A gap carries the rounding of its ends. The range divides that among its levels.
    const double levels = std::round(survey.range(c) / survey.least_gap[c]);
    if (levels >= 1 && levels <= kTopLevel) steps.push_back(survey.range(c) / levels);
  }
  std::ranges::sort(steps);
  std::optional<double> best;
  Size most = 0;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::upper_bound(first, steps.end(), *first * (1 + 1e-5));
    if (last - first > most) {
      most = last - first;
      best = first[most / 2];
    }
    first = last;
  }
  return best;
}

// Puts the columns that lie on a lattice of `step` in the core, and the others in the remainder.
Encoding on_lattice(const Survey& survey, double step, const std::vector<double>& misfit,
                    double own_rounding, double allowed_rounding) {
  Encoding encoding;
  encoding.origin = survey.low;
  encoding.step = step;
  double top = 0, total = 0;
  for (const Index c : survey.varying) {
    const double levels = std::round(survey.range(c) / step);
    // A far-off column has coarse rounding, which must not pass for a fit to the lattice.
    const double size = std::max(std::abs(survey.low[c]), std::abs(survey.high[c]));
    const double ceiling = 0x1p-19 * survey.range(c);
    if (levels > kTopLevel || misfit[c] > std::min(allowed_rounding * size, ceiling) ||
        total + levels * levels > std::numeric_limits<std::int32_t>::max()) {
      encoding.remainder.push_back(c);
      continue;
    }
    encoding.core.push_back(c);
    top = std::max(top, levels);
    total += levels * levels;
    encoding.displacement += std::pow(misfit[c] + 0x1p-51 * survey.range(c), 2);
    encoding.is_precise &= misfit[c] <= own_rounding * size;
  }
  encoding.displacement = std::sqrt(encoding.displacement);
  encoding.format = top <= 1 ? Format::bits : top <= 127 ? Format::small : Format::bytes;
  estimate_cost(encoding, survey);
  return encoding;
}

std::optional<Encoding> as_integers(const Rows& rows, const Survey& survey, double tolerance,
                                    double cost_to_beat, Team& team) {
  const std::optional<double> step = common_step(survey);
  if (!step) return std::nullopt;
  // Scaling rounds each value a few times.
  constexpr double kSingle = 0x1p-21, kDouble = 0x1p-49;
  const double own = rows.has_float32() ? kSingle : kDouble;
  const double allowed = tolerance > 0 ? kSingle : own;

  std::vector<double> misfit(rows.width(), 0.0);
  if (on_lattice(survey, *step, misfit, own, allowed).cost >= cost_to_beat) return std::nullopt;
  const auto measure = [&](std::vector<double>& worst, const double* row) {
    simd::routines().columns.misfit(row, rows.width(), survey.low.data(), *step, worst.data());
  };
  for (const auto& part : over_slices(rows, misfit, team, measure)) {
    for (const Index c : survey.varying) misfit[c] = std::max(misfit[c], part[c]);
  }
  return on_lattice(survey, *step, misfit, own, allowed);
}

Encoding as_reals(const Survey& survey, double tolerance) {
  // The squares of a row must be normal float32 numbers, with room to sum them.
  const bool fits = survey.spread > 1e-20 && std::ranges::all_of(survey.varying, [&](Index c) {
                      return survey.range(c) < 1e14;
                    });
  Encoding encoding;
  encoding.core = survey.varying;
  if (fits && kFloatDotError * survey.spread <= tolerance) {
    encoding.format = Format::floats;
    encoding.origin = survey.centre;
    encoding.is_precise = false;
  } else {
    encoding.origin.assign(survey.low.size(), 0);
  }
  estimate_cost(encoding, survey);
  return encoding;
}

// Sparse rows too wide to write out in full are all remainder.
std::optional<Encoding> as_sparse(const Rows& rows) {
  if (!rows.is_sparse() || rows.width() <= 512) return std::nullopt;
  std::vector<Index> counts(rows.width());
  Size entries = 0;
  for (Index row = 0; row < rows.height(); ++row) {
    for (const Index c : rows.entries(row).columns) ++counts[c], ++entries;
  }
  if (Size{rows.width()} * rows.height() <= 16 * entries) return std::nullopt;
  Encoding encoding;
  encoding.cost = kSparseCycles;
  for (Index c = 0; c < rows.width(); ++c) {
    if (counts[c] == 0) continue;
    encoding.remainder.push_back(c);
    encoding.cost += kSparseCycles * std::pow(counts[c] / static_cast<double>(rows.height()), 2);
  }
  return encoding;
}

}  // namespace

Encoding choose_encoding(const Rows& rows, double tolerance, Team& team) {
  if (auto sparse = as_sparse(rows)) return *std::move(sparse);
  const Survey survey(rows, team);
  Encoding reals = as_reals(survey, tolerance);
  auto integers = as_integers(rows, survey, tolerance, reals.cost, team);
  return integers && integers->cost < reals.cost ? *std::move(integers) : std::move(reals);
}

}  // namespace widemargin
