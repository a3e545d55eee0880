#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "svm/training.hpp"

namespace widemargin::bindings {
namespace {

using namespace nb::literals;

Index pair_count(Index class_count) {
  require(0 < class_count && class_count <= 1 << 15, "the number of classes is out of range");
  return std::max(1, class_count * (class_count - 1) / 2);
}

Kernel make_kernel(KernelKind kind, double gamma, double coef0, int degree) {
  require(degree >= 0, "a kernel's degree is negative");
  return {kind, gamma, coef0, degree};
}

// A path with the arrays that it views.
struct OwnedPath {
  Kernel kernel;
  Formulation formulation;
  std::vector<double> costs;
  double nu, epsilon, tolerance;
  std::int64_t most_steps;
  In<double> weights;
  In<Index> held_out;
  bool votes;
  std::optional<Matrix> start;
  bool follows;

  Path checked(const TrainingSet& data) const {
    const auto& [rows, classes, class_count, targets] = data;
    require(length(weights) == rows.height && all_within(view(held_out), 0, rows.height) &&
                std::ranges::all_of(view(held_out), [&](Index i) { return data.classes[i] >= 0; }),
            "a path does not fit its rows");
    require(!start || (start->sparse() && start->height == pair_count(class_count)),
            "a path's start does not fit its classes");
    require(kernel.kind != KernelKind::precomputed ||
                (std::holds_alternative<Dense<double>>(rows.storage) && rows.height == rows.width),
            "a precomputed kernel must be a square float64 matrix");
    const auto first = start ? std::optional(*start->sparse()) : std::nullopt;
    return {kernel,     formulation,   costs,          nu,    epsilon, tolerance,
            most_steps, view(weights), view(held_out), votes, first,   follows};
  }
};

std::pair<Out<Index>, Out<double>> unzip(std::span<const Verdict> verdicts) {
  std::vector<Index> winners;
  std::vector<double> margins;
  for (const auto [winner, margin] : verdicts) winners.push_back(winner), margins.push_back(margin);
  return {to_numpy(std::move(winners)), to_numpy(std::move(margins))};
}

std::vector<Fit> train_paths(const Matrix& rows, const In<Index>& classes, Index class_count,
                             const In<double>& targets, const std::vector<OwnedPath>& owned,
                             Size budget_bytes, int threads, nb::handle progress) {
  require(rows.height > 0 && length(classes) == rows.height &&
              all_within(view(classes), -1, class_count) &&
              (targets.size() == 0 || length(targets) == rows.height),
          "the labels do not fit the rows");
  require(Size{pair_count(class_count)} * std::ssize(owned) < 1 << 30, "there are too many fits");
  require(owned.empty() || (!owned.front().follows && !owned.front().costs.empty()),
          "the first path must have a fit of its own");
  const TrainingSet data{rows, view(classes), class_count, view(targets)};
  std::vector<Path> paths;
  for (const OwnedPath& path : owned) paths.push_back(path.checked(data));
  return call(threads, progress,
              [&](Team& team) { return train(data, paths, budget_bytes, team); });
}

// A machine over all the rows of a matrix.
struct Functions {
  Kernel kernel;
  Matrix support_vectors;
  Index class_count;
  In<std::int64_t> starts;
  In<Index> pairs;
  In<double> coef, intercepts;

  // Calls use(predictor, the queries' row numbers).
  template <bool kPrecise, class Use>
  void apply(const Matrix& queries, int threads, nb::handle progress, Use use) const {
    const Index count = support_vectors.height;
    require(support_vectors.is_like(queries) && queries.height > 0,
            "the queries are unlike the support vectors");
    require(kernel.kind != KernelKind::precomputed && length(starts) == count + 1 &&
                are_starts(view(starts), coef.size()) && pairs.size() == coef.size() &&
                length(intercepts) == pair_count(class_count) &&
                all_within(view(pairs), 0, length(intercepts)),
            "a machine has inconsistent indices");
    call(threads, progress, [&](Team& team) {
      std::vector<Index> numbers(count + queries.height);
      std::iota(numbers.begin(), numbers.end(), 0);
      const std::span<const Index> rows = numbers;
      Geometry geometry(Rows(support_vectors, queries), {&kernel, 1}, team);
      if (kPrecise) geometry.forgo_float32();
      const MachineView machine{rows.first(count), view(starts), view(pairs), view(coef),
                                view(intercepts)};
      use(Predictor(geometry, kernel, machine, team), rows.subspan(count));
    });
  }

  Out<double> decide(const Matrix& queries, int threads, nb::handle progress) const {
    const std::size_t height = queries.height;
    std::vector<double> values(height * intercepts.size());
    apply<true>(queries, threads, progress, [&](const Predictor& predictor, auto rows) {
      predictor.decide(rows, values.data(), /*progress=*/1);
    });
    return to_numpy(std::move(values), {height, intercepts.size()});
  }

  std::pair<Out<Index>, Out<double>> vote(const Matrix& queries, int threads,
                                          nb::handle progress) const {
    std::vector<Verdict> verdicts(queries.height);
    apply<false>(queries, threads, progress, [&](const Predictor& predictor, auto rows) {
      predictor.vote(rows, class_count, verdicts, /*progress=*/1);
    });
    return unzip(verdicts);
  }
};

void bind_enums(nb::module_& module) {
  nb::enum_<KernelKind>(module, "KernelKind")
      .value("linear", KernelKind::linear)
      .value("poly", KernelKind::polynomial)
      .value("rbf", KernelKind::rbf)
      .value("sigmoid", KernelKind::sigmoid)
      .value("precomputed", KernelKind::precomputed);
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
}

void bind_fit(nb::module_& module) {
  // Each array is a copy, with an owner of its own.
  constexpr auto kOwned = nb::rv_policy::automatic;
  nb::class_<Fit>(module, "Fit")
      .def_ro("status", &Fit::status)
      .def_ro("seconds", &Fit::seconds)
      .def_prop_ro(
          "support", [](const Fit& fit) { return to_numpy(fit.machine.support); }, kOwned)
      .def_prop_ro(
          "starts", [](const Fit& fit) { return to_numpy(fit.machine.starts); }, kOwned)
      .def_prop_ro(
          "pairs", [](const Fit& fit) { return to_numpy(fit.machine.pairs); }, kOwned)
      .def_prop_ro(
          "coef", [](const Fit& fit) { return to_numpy(fit.machine.coef); }, kOwned)
      .def_prop_ro(
          "intercepts", [](const Fit& fit) { return to_numpy(fit.machine.intercepts); }, kOwned)
      .def_prop_ro(
          "gaps", [](const Fit& fit) { return to_numpy(fit.gaps); }, kOwned)
      .def_prop_ro(
          "steps", [](const Fit& fit) { return to_numpy(fit.steps); }, kOwned)
      .def_prop_ro(
          "duels", [](const Fit& fit) { return to_numpy(fit.duels); }, kOwned)
      .def_prop_ro("verdicts", [](const Fit& fit) { return unzip(fit.verdicts); }, kOwned);
}

}  // namespace

void bind_svm(nb::module_& module) {
  bind_enums(module);
  bind_fit(module);
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::new_(&make_kernel), "kind"_a, "gamma"_a, "coef0"_a, "degree"_a);
  nb::class_<OwnedPath>(module, "Path")
      .def(nb::init<Kernel, Formulation, std::vector<double>, double, double, double, std::int64_t,
                    In<double>, In<Index>, bool, std::optional<Matrix>, bool>(),
           "kernel"_a, "formulation"_a, "costs"_a, "nu"_a, "epsilon"_a, "tolerance"_a,
           "most_steps"_a, "weights"_a, "held_out"_a, "votes"_a, "start"_a.none(), "follows"_a,
           nb::keep_alive<1, 12>());
  module.def("train", train_paths, "rows"_a, "classes"_a, "class_count"_a, "targets"_a, "paths"_a,
             "budget_bytes"_a, "threads"_a, "progress"_a.none());
  nb::class_<Functions>(module, "Functions")
      .def(nb::init<Kernel, Matrix, Index, In<std::int64_t>, In<Index>, In<double>, In<double>>(),
           "kernel"_a, "support_vectors"_a, "class_count"_a, "starts"_a, "pairs"_a, "coef"_a,
           "intercepts"_a, nb::keep_alive<1, 3>())
      .def("decide", &Functions::decide, "queries"_a, "threads"_a, "progress"_a.none())
      .def("vote", &Functions::vote, "queries"_a, "threads"_a, "progress"_a.none());
}

}  // namespace widemargin::bindings
