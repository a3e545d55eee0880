#include "neighbors/queries.hpp"

#include "neighbors/few.hpp"
#include "neighbors/shortlist.hpp"
#include "neighbors/sweep.hpp"

namespace widemargin {
namespace {

// The references within a radius of one query.
class Ball {
 public:
  Ball(const Query& query, double radius) : query_(query), radius_(radius) {}

  float limit() const { return limit_; }
  void offer(Index row, float) { accept(row, query_.measure(row)); }
  void accept(Index row, double measure) {
    const double distance = query_.distance(measure);
    if (distance <= radius_) members.push_back({row, distance});
  }

  std::vector<Neighbor> members;

 private:
  const Query& query_;
  const double radius_;
  const float limit_ = query_.doubt_limit(radius_ * radius_);
};

// By insertion, which suits a short list.
void write_nearest(std::span<const double> distances, Index query, const Neighbors& out) {
  const Index k = out.k;
  std::int64_t* const rows = out.rows + Size{query} * k;
  double* const nearest = out.distances + Size{query} * k;
  for (Index row = 0; row < length(distances); ++row) {
    if (row >= k && distances[row] >= nearest[k - 1]) continue;
    Index place = std::min(row, k - 1);
    for (; place > 0 && nearest[place - 1] > distances[row]; --place) {
      nearest[place] = nearest[place - 1];
      rows[place] = rows[place - 1];
    }
    nearest[place] = distances[row];
    rows[place] = row;
  }
}

}  // namespace

void find_nearest(const Search& search, const Neighbors& out, Team& team) {
  if (FewReferences::suits(search)) {
    const auto write = [&](Index query, auto distances) { write_nearest(distances, query, out); };
    return FewReferences(search.references).measure(search.queries, team, write);
  }
  const auto write = [&](const Query& query, Shortlist& list) {
    Size place = Size{query.number} * out.k;
    for (const Candidate& candidate : list.finish()) {
      out.rows[place] = candidate.row;
      out.distances[place++] = query.distance(candidate.measure);
    }
  };
  sweep(search, team, [&](const Query& query) { return Shortlist(query, out.k); }, write);
}

std::vector<std::vector<Neighbor>> find_within(const Search& search, double radius, Team& team) {
  std::vector<std::vector<Neighbor>> found(search.queries.height);
  if (FewReferences::suits(search)) {
    FewReferences(search.references)
        .measure(search.queries, team, [&](Index query, auto distances) {
          for (Index row = 0; row < length(distances); ++row) {
            if (distances[row] <= radius) found[query].push_back({row, distances[row]});
          }
        });
    return found;
  }
  const auto keep = [&](const Query& query, Ball& ball) {
    found[query.number] = std::move(ball.members);
  };
  sweep(search, team, [&](const Query& query) { return Ball(query, radius); }, keep);
  return found;
}

}  // namespace widemargin
