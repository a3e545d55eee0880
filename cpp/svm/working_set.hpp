#pragma once

#include <span>
#include <vector>

#include "svm/dual.hpp"

namespace widemargin {

// Chooses the variables of each round: the free ones, which hold the solution's shape, and the
// worst violators of the optimality conditions among the rest.
class WorkingSet {
 public:
  // Returns the chosen variables in rising order. The worst pair of each group is among them.
  std::span<const Index> choose(const Dual& dual, std::span<const double> gradient);

 private:
  struct Candidate {
    double key;
    Index variable;
    auto operator<=>(const Candidate&) const = default;
  };

  void keep_free(const Dual& dual, Index most);
  void add_lowest(std::vector<Candidate>& candidates, Index most);

  std::vector<Index> by_age_, sorted_;
  std::vector<std::uint8_t> is_chosen_;
  std::vector<Candidate> rising_, falling_;
};

}  // namespace widemargin
