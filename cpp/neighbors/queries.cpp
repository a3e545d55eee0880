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

}  // namespace

void find_nearest(const Search& search, const Neighbors& out, Team& team) {
  if (FewReferences::suits(search)) {
    return FewReferences(search.references).find_nearest(search.queries, out, team);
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
  const auto keep = [&](const Query& query, Ball& ball) {
    found[query.number] = std::move(ball.members);
  };
  sweep(search, team, [&](const Query& query) { return Ball(query, radius); }, keep);
  return found;
}

}  // namespace widemargin
