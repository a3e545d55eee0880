// Distances in every format against scalar float64, at sizes around the vector lengths.
#include "gram/coded_space.hpp"
#include "testing.hpp"

namespace widemargin::testing {
namespace {

using Format = Encoding::Format;

template <class Real>
void expect_distances(const Space& space, const Table& table, double tolerance) {
  const std::vector<Index> all = numbers_below(table.height);
  std::vector<Index> rows(all.rbegin(), all.rend());
  rows.resize(std::min(table.height, 1 + (table.height + table.width) % 17));
  const Block<Real> out(length(rows), table.height);
  space.pack(all)->distances(rows, out.rows());
  for (Index r = 0; r < length(rows); ++r) {
    for (const Index j : all) {
      expect_near(out[r][j], table.squared_distance(rows[r], table, j), tolerance, "a distance");
    }
  }
}

// Values from -1 to 1, on a lattice of `top` steps, or on none if that is 0. Most are at -1, so
// that whole words are skipped. The first `others` columns are the remainder.
void check_shape(Format format, int top, Index others, Index height, Index width) {
  const Table table(height, others + width, [&](Index row, Index column) {
    if (row % 3 == 1 && column / 8 % 3 != 0) return -1.0;
    if (top == 0 || column < others) return uniform(-1, 1);
    return row % 7 == 0 ? 1 : std::floor(uniform(0, top + 1)) * 2 / top - 1;
  });
  Encoding encoding;
  encoding.format = format;
  encoding.origin.assign(table.width, format == Format::doubles ? 0 : -1);
  encoding.step = top > 0 ? 2.0 / top : 1;
  for (Index c = 0; c < table.width; ++c) {
    (c < others ? encoding.remainder : encoding.core).push_back(c);
  }
  ThreadPool pool(1, [](double) {});
  const CodedSpace space(Rows(table.matrix()), encoding, pool);
  const double reach = 4.0 * table.width;
  expect_distances<float>(space, table, reach * (format == Format::floats ? 2e-6 : 4e-7));
  if (format != Format::floats) expect_distances<double>(space, table, reach * 1e-14);
}

template <Format kFormat, int kTop, Index kOthers = 0>
void check_format() {
  for (const Index width : {1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 63, 64, 65, 255, 256, 257, 2049}) {
    check_shape(kFormat, kTop, kOthers, 19, width);
  }
  for (const Index height : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 129, 300}) {
    check_shape(kFormat, kTop, kOthers, height, 37);
  }
}

const Test kTests[] = {
    {"bits", check_format<Format::bits, 1>},
    {"small integers", check_format<Format::small, 127>},
    {"bytes", check_format<Format::bytes, 255>},
    {"bytes and a remainder", check_format<Format::bytes, 255, 3>},
    {"floats", check_format<Format::floats, 0>},
    {"doubles", check_format<Format::doubles, 0>},
};

}  // namespace
}  // namespace widemargin::testing
