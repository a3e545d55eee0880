#include "neighbors/nearest.hpp"

#include <numeric>

#include "neighbors/shortlist.hpp"
#include "simd/dispatch.hpp"

namespace widemargin {
namespace {

// With fewer queries or references than these, a filter costs more than it saves. Empirical.
constexpr Index kFewQueries = 8, kFewReferences = 48;
// A panel stays in the cache while a block of queries passes over it.
constexpr Index kPanelRows = 512, kBlockQueries = 8 * kBatchRows;

void write(std::span<const Candidate> nearest, Index query, const Neighbors& out) {
  for (Index j = 0; j < out.k; ++j) {
    out.rows[Size{query} * out.k + j] = nearest[j].row;
    out.squared_distances[Size{query} * out.k + j] = nearest[j].exact;
  }
}

void measure_all(const Matrix& references, const Matrix& queries, const Neighbors& out,
                 Team& team) {
  const Size work = Size{references.height} * references.width;
  const Index block = static_cast<Index>(1 + (1 << 18) / work);
  team.for_each(ceil_div(queries.height, block), [&](Index piece) {
    const Index first = piece * block, count = std::min(block, queries.height - first);
    std::vector<Candidate> all(references.height);
    for (Index query = first; query < first + count; ++query) {
      const Point point(queries, query);
      for (Index row = 0; row < references.height; ++row) {
        all[row] = {point.squared_distance(references, row), row, 0};
      }
      std::partial_sort(all.begin(), all.begin() + out.k, all.end());
      write(all, query, out);
    }
    team.advance(static_cast<double>(count) / queries.height);
  });
}

void filter(const CodedSpace& space, const Rows& rows, Index reference_count, const Neighbors& out,
            Team& team) {
  std::vector<Index> numbers(rows.height());
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto references = std::span<const Index>(numbers).first(reference_count);
  const auto queries = std::span<const Index>(numbers).subspan(reference_count);

  std::vector<std::unique_ptr<Panel>> panels(ceil_div(reference_count, kPanelRows));
  team.for_each(length(panels),
                [&](Index p) { panels[p] = space.pack(piece_of(references, p, kPanelRows)); });

  const Index size =
      std::clamp(length(queries) / (16 * kBatchRows) * kBatchRows, kBatchRows, kBlockQueries);
  team.for_each(ceil_div(length(queries), size), [&](Index piece) {
    const auto block = piece_of(queries, piece, size);
    std::vector<Shortlist> lists;
    lists.reserve(block.size());
    for (const Index query : block) lists.emplace_back(space, rows, query, out.k);
    const Block<float> distances(kBatchRows, kPanelRows);
    Index near[kPanelRows];

    for (Index p = 0; p < length(panels); ++p) {
      team.check();
      const auto columns = piece_of(references, p, kPanelRows);
      for (Index top = 0; top < length(block); top += kBatchRows) {
        const auto batch = piece_of(block, top / kBatchRows, kBatchRows);
        panels[p]->distances(batch, distances.rows());
        for (Index r = 0; r < length(batch); ++r) {
          Shortlist& list = lists[top + r];
          const Index count =
              simd::arithmetic<float>().below(distances[r], length(columns), list.limit(), near);
          for (const Index j : std::span(near, count)) list.offer(columns[j], distances[r][j]);
        }
      }
    }
    for (Index i = 0; i < length(block); ++i) {
      write(lists[i].finish(), block[i] - reference_count, out);
    }
    team.advance(static_cast<double>(block.size()) / length(queries));
  });
}

}  // namespace

void find_nearest(const Matrix& references, const Matrix& queries, const Neighbors& out,
                  Team& team) {
  if (queries.height >= kFewQueries && references.height >= kFewReferences) {
    const Rows rows(references, queries);
    const double any_error = std::numeric_limits<double>::infinity();
    const CodedSpace space(rows, choose_encoding(rows, any_error, team), team);
    // The bound holds only where no float32 sum overflows.
    if (space.quality().reach < 1e30) return filter(space, rows, references.height, out, team);
  }
  measure_all(references, queries, out, team);
}

}  // namespace widemargin
