#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/expansion.hpp"
#include "svm/training.hpp"

namespace widemargin::bindings {
namespace {

Index pair_count(Index class_count) {
  require(0 < class_count && class_count <= 1 << 15, "the number of classes is out of range");
  return std::max(1, class_count * (class_count - 1) / 2);
}

// A path with the arrays that it views.
struct OwnedPath {
  Kernel kernel;
  Formulation formulation;
  std::vector<double> costs;
  double nu, epsilon, tolerance;
  std::int64_t most_steps;
  bool certifies, is_convex;
  In<double> weights;
  In<Index> held_out;
  bool votes;
  std::optional<Matrix> start;
  bool follows;

  Path checked(const TrainingSet& data) const {
    const Matrix& rows = data.gram.rows();
    require(length(weights) == rows.height && all_within(view(held_out), 0, rows.height) &&
                std::ranges::all_of(view(held_out), [&](Index i) { return data.classes[i] >= 0; }),
            "a path does not fit its rows");
    require(!start || (start->sparse() && start->height == pair_count(data.class_count)),
            "a path's start does not fit its classes");
    const auto first = start ? std::optional(*start->sparse()) : std::nullopt;
    return {kernel,         formulation, costs,     nu,        epsilon,
            tolerance,      most_steps,  certifies, is_convex, view(weights),
            view(held_out), votes,       first,     follows};
  }
};

nb::tuple unzip(std::span<const Vote> votes) {
  std::vector<Index> winners;
  std::vector<double> margins;
  for (const auto [winner, margin] : votes) winners.push_back(winner), margins.push_back(margin);
  return nb::make_tuple(to_numpy(std::move(winners)), to_numpy(std::move(margins)));
}

std::vector<Fit> train_paths(Gram& gram, const In<Index>& classes, Index class_count,
                             const In<double>& targets, const std::vector<OwnedPath>& owned,
                             Size budget_bytes, int threads, nb::handle progress) {
  const Matrix& rows = gram.rows();
  require(length(classes) == rows.height && all_within(view(classes), -1, class_count) &&
              (targets.size() == 0 || length(targets) == rows.height),
          "the labels do not fit the rows");
  require(Size{pair_count(class_count)} * std::ssize(owned) < 1 << 30, "there are too many fits");
  require(owned.empty() || (!owned.front().follows && !owned.front().costs.empty()),
          "the first path must have a fit of its own");
  const TrainingSet data{gram, view(classes), class_count, view(targets)};
  std::vector<Path> paths;
  for (const OwnedPath& path : owned) paths.push_back(path.checked(data));
  return call(threads, progress,
              [&](ThreadPool& pool) { return train(data, paths, budget_bytes, pool); });
}

nb::tuple vote_all(const OwnedExpansion& owned, const In<Index>& n_support, const Matrix& queries,
                   int threads, nb::handle progress) {
  require(owned.expansion.size() == pair_count(length(n_support)),
          "the functions are not one for each pair");
  std::vector<Index> class_starts{0};
  for (const Index count : view(n_support)) {
    require(0 <= count && count <= length(owned.support) - class_starts.back(),
            "the classes have too many support vectors");
    class_starts.push_back(class_starts.back() + count);
  }
  const std::vector<Index> rows = owned.checked_rows(queries);
  std::vector<Vote> votes(rows.size());
  call(threads, progress, [&](ThreadPool& pool) {
    vote({owned.expansion, class_starts}, {queries, rows}, Case::worst, votes, pool,
         /*progress=*/1.0 / queries.height);
  });
  return unzip(votes);
}

void bind_fit(nb::module_& module) {
  // Each array is a copy, with an owner of its own.
  constexpr auto kOwned = nb::rv_policy::automatic;
  const auto of_fit = [](auto member) {
    return [=](const Fit& fit) { return to_numpy(fit.*member); };
  };
  const auto of_machine = [](auto member) {
    return [=](const Fit& fit) { return to_numpy(fit.machine.*member); };
  };
  const auto coef = [](const Fit& fit) {
    const std::size_t others = fit.machine.others();
    return to_numpy(fit.machine.against_classes(), {fit.machine.support.size(), others});
  };
  nb::class_<Fit>(module, "Fit")
      .def_ro("status", &Fit::status)
      .def_ro("seconds", &Fit::seconds)
      .def_prop_ro("support", of_machine(&Machine::support), kOwned)
      .def_prop_ro("coef", coef, kOwned)
      .def_prop_ro("intercepts", of_machine(&Machine::intercepts), kOwned)
      .def_prop_ro("gaps", of_fit(&Fit::gaps), kOwned)
      .def_prop_ro("steps", of_fit(&Fit::steps), kOwned)
      .def_prop_ro("decisions", of_fit(&Fit::decisions), kOwned)
      .def_prop_ro("votes", [](const Fit& fit) { return unzip(fit.votes); });
}

}  // namespace

void bind_svm(nb::module_& module) {
  nb::enum_<Formulation>(module, "Formulation")
      .value("c_svc", Formulation::c_svc)
      .value("nu_svc", Formulation::nu_svc)
      .value("one_class", Formulation::one_class)
      .value("epsilon_svr", Formulation::epsilon_svr)
      .value("nu_svr", Formulation::nu_svr);
  nb::enum_<Status>(module, "Status")
      .value("converged", Status::converged)
      .value("unconverged", Status::unconverged)
      .value("overflow", Status::overflow);
  bind_fit(module);
  nb::class_<OwnedPath>(module, "Path")
      .def(nb::init<Kernel, Formulation, std::vector<double>, double, double, double, std::int64_t,
                    bool, bool, In<double>, In<Index>, bool, std::optional<Matrix>, bool>(),
           "kernel"_a, "formulation"_a, "costs"_a, "nu"_a, "epsilon"_a, "tolerance"_a,
           "most_steps"_a, "certifies"_a, "is_convex"_a, "weights"_a, "held_out"_a, "votes"_a,
           "start"_a.none(), "follows"_a, nb::keep_alive<1, 14>());
  module.def("train", train_paths, "gram"_a, "classes"_a, "class_count"_a, "targets"_a, "paths"_a,
             "budget_bytes"_a, "threads"_a, "progress"_a.none());
  module.def("vote", vote_all, "expansion"_a, "n_support"_a, "queries"_a, "threads"_a,
             "progress"_a.none());
}

}  // namespace widemargin::bindings
