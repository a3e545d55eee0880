#pragma once

#include <span>

#include "gram/geometry.hpp"
#include "svm/machine.hpp"

namespace widemargin {

// The winner of a one-against-one vote, with ties going to the lower class.
struct Verdict {
  Index winner;
  // The winner's worst decision value, which is positive if it won all of its pairs.
  double margin;
};

// Applies a machine to rows of the same geometry as its support vectors.
class Predictor {
 public:
  Predictor(Geometry& geometry, const Kernel& kernel, const MachineView& machine, Team& team)
      : geometry_(geometry), kernel_(kernel), machine_(machine), team_(team) {}

  // out[query][pair], in float64 throughout.
  void decide(std::span<const Index> queries, double* out, double progress) const;

  // Works in float32, and repeats in float64 the rows whose vote its rounding could change.
  void vote(std::span<const Index> queries, Index class_count, std::span<Verdict> out,
            double progress) const;

 private:
  // Each calls visit(i, values) with the decision values of queries[i].
  template <class Real, class Visit>
  void by_panels(std::span<const Index> queries, double progress, Visit visit) const;
  template <class Visit>
  void one_by_one(std::span<const Index> queries, double progress, Visit visit) const;
  template <class Visit>
  void precisely(std::span<const Index> queries, double progress, Visit visit) const;

  Geometry& geometry_;
  const Kernel kernel_;
  const MachineView machine_;
  Team& team_;
};

}  // namespace widemargin
