#include "svm/training.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

namespace widemargin {
namespace {

constexpr double kSolvingShare = 0.95;  // of the progress bar

std::vector<Kernel> kernels_of(std::span<const Path> paths) {
  std::vector<Kernel> kernels;
  for (const Path& path : paths) kernels.push_back(path.kernel);
  return kernels;
}

// Lists the support vectors by class and then by row, each with its coefficient in every pair.
Machine assemble(const TrainingSet& data, std::span<const PairFit> pairs) {
  Machine machine;
  std::vector<std::int64_t> next(data.classes.size());
  for (const PairFit& pair : pairs) {
    machine.intercepts.push_back(pair.intercept);
    for (const Index row : pair.rows) {
      if (next[row]++ == 0) machine.support.push_back(row);
    }
  }
  std::ranges::sort(machine.support, {},
                    [&](Index row) { return std::pair{data.classes[row], row}; });
  machine.starts.push_back(0);
  for (const Index row : machine.support) {
    const std::int64_t first = machine.starts.back();
    machine.starts.push_back(first + std::exchange(next[row], first));
  }
  machine.pairs.resize(machine.starts.back());
  machine.coef.resize(machine.starts.back());
  for (Index p = 0; p < length(pairs); ++p) {
    for (Index k = 0; k < length(pairs[p].rows); ++k) {
      const std::int64_t place = next[pairs[p].rows[k]]++;
      machine.pairs[place] = p;
      machine.coef[place] = pairs[p].coef[k];
    }
  }
  return machine;
}

class Training {
 public:
  Training(const TrainingSet& data, std::span<const Path> paths, Size budget_bytes, Team& team)
      : data_(data),
        paths_(paths),
        team_(team),
        pairs_(pairs_of(data.class_count)),
        geometry_(Rows(data.rows), kernels_of(paths), team),
        store_(geometry_, data.classes, data.class_count, budget_bytes),
        paths_left_(pairs_.size()),
        pairs_left_(data.class_count) {
    for (const Path& path : paths) {
      (path.follows ? followers_ : leaders_).push_back(length(first_fit_));
      first_fit_.push_back(length(fits_));
      std::vector<Index>& places = held_out_places_.emplace_back();
      if (!path.held_out.empty()) places.assign(data.classes.size(), -1);
      for (Index i = 0; i < length(path.held_out); ++i) places[path.held_out[i]] = i;
      for (Index c = 0; c < length(path.costs); ++c) {
        fits_.emplace_back().duels.assign(path.held_out.size() * data.class_count,
                                          std::numeric_limits<double>::infinity());
        drafts_.push_back({&path, std::vector<PairFit>(pairs_.size())});
      }
    }
    for (auto& left : paths_left_) left = length(paths);
    for (auto& left : pairs_left_) left = data.class_count - 1;
  }

  std::vector<Fit> run() && {
    // Pair by pair, so that few of the blocks between two classes are alive at once.
    team_.for_each(length(pairs_) * length(leaders_), [&](Index job) {
      const Index pair = job / length(leaders_), path = leaders_[job % length(leaders_)];
      solve(path, pair);
      if (path == 0)
        team_.for_each(length(followers_), [&](Index f) { solve(followers_[f], pair); });
    });
    team_.for_each(length(fits_), [&](Index f) {
      finish(std::move(drafts_[f]), fits_[f]);
      team_.advance((1 - kSolvingShare) / length(fits_));
    });
    return std::move(fits_);
  }

 private:
  struct Draft {
    const Path* path;
    std::vector<PairFit> pairs;
  };

  void solve(Index path, Index pair_number) {
    const Pair pair = pairs_[pair_number];
    const Index classes[] = {pair.first, pair.second};
    const KernelMatrix matrix(store_, paths_[path].kernel,
                              std::span(classes).first(pair.first == pair.second ? 1 : 2),
                              paths_[path].weights, team_);
    const std::vector<Index>& places = held_out_places_[path];
    const auto keep = [&](Index cost, PairFit fit, std::span<const double> values) {
      drafts_[first_fit_[path] + cost].pairs[pair_number] = std::move(fit);
      if (places.empty()) return;
      double* const duels = fits_[first_fit_[path] + cost].duels.data();
      for (Index position = 0; position < length(values); ++position) {
        const Index row = matrix.rows()[position];
        if (row < 0 || places[row] < 0) continue;
        const bool is_first = data_.classes[row] == pair.first;
        duels[Size{places[row]} * data_.class_count + classes[is_first]] =
            is_first ? values[position] : -values[position];
      }
    };
    solve_path(data_, paths_[path], start_of(paths_[path], pair_number), pair, matrix, team_, keep);
    if (--paths_left_[pair_number] == 0) release(pair);
    team_.advance(kSolvingShare / length(pairs_) / length(paths_));
  }

  Start start_of(const Path& path, Index pair) const {
    Start start;
    if (path.follows) {
      const PairFit& fit = drafts_.front().pairs[pair];
      for (Index k = 0; k < length(fit.rows); ++k) start.emplace_back(fit.rows[k], fit.coef[k]);
    } else if (path.start) {
      for (auto k = path.start->starts[pair]; k < path.start->starts[pair + 1]; ++k) {
        start.emplace_back(path.start->columns[k], path.start->values[k]);
      }
    }
    std::ranges::sort(start);
    return start;
  }

  void release(const Pair& pair) {
    store_.release(pair.first, pair.second);
    for (const Index c : {pair.first, pair.second}) {
      if (--pairs_left_[c] == 0) store_.release(c, c);
    }
  }

  void finish(const Draft draft, Fit& fit) {
    for (const PairFit& pair : draft.pairs) {
      fit.status = std::max(fit.status, pair.solution.status);
      fit.gaps.push_back(pair.solution.gap);
      fit.steps.push_back(pair.solution.steps);
      fit.seconds += pair.seconds;
    }
    Machine& machine = fit.machine = assemble(data_, draft.pairs);
    if (draft.path->votes && fit.status != Status::overflow) vote(*draft.path, fit);

    // From the solver's kernel to the true one.
    for (Index s = 0; s < length(machine.support); ++s) {
      const double offset = geometry_.offset(draft.path->kernel, machine.support[s]);
      for (auto k = machine.starts[s]; k < machine.starts[s + 1]; ++k) {
        machine.intercepts[machine.pairs[k]] -= machine.coef[k] * offset;
      }
    }
  }

  // A row whose own class wins all of its duels is settled. Only the others need every pair.
  void vote(const Path& path, Fit& fit) {
    const Index class_count = data_.class_count;
    std::vector<Index> places, rows;
    for (Index i = 0; i < length(path.held_out); ++i) {
      const Index own = data_.classes[path.held_out[i]];
      const auto duels = piece_of<double>(fit.duels, i, class_count);
      const double margin = std::ranges::min(duels);
      fit.verdicts.push_back(margin < 0 ? Verdict{1 - own, -margin} : Verdict{own, margin});
      // A row far outside the training rows can overflow float32. Its own class's place is
      // infinite.
      const bool is_sound = std::ranges::count_if(duels, [](double value) {
                              return std::isfinite(value);
                            }) == class_count - 1;
      if (is_sound && (margin > 0 || (margin < 0 && class_count == 2))) continue;
      places.push_back(i);
      rows.push_back(path.held_out[i]);
    }
    std::vector<Verdict> verdicts(rows.size());
    Predictor(geometry_, path.kernel, fit.machine.view(), team_)
        .vote(rows, class_count, verdicts, /*progress=*/0);
    for (Index k = 0; k < length(rows); ++k) {
      fit.verdicts[places[k]] = verdicts[k];
      if (std::isnan(verdicts[k].margin)) fit.status = Status::overflow;
    }
  }

  const TrainingSet& data_;
  const std::span<const Path> paths_;
  Team& team_;
  const std::vector<Pair> pairs_;
  Geometry geometry_;
  Store store_;

  std::vector<std::atomic<Index>> paths_left_, pairs_left_;  // for each pair, and each class
  std::vector<Index> leaders_, followers_;           // paths, by whether they wait for the first
  std::vector<Index> first_fit_;                     // for each path
  std::vector<std::vector<Index>> held_out_places_;  // for each path and row, or -1
  std::vector<Draft> drafts_;
  std::vector<Fit> fits_;
};

}  // namespace

std::vector<Fit> train(const TrainingSet& data, std::span<const Path> paths, Size budget_bytes,
                       Team& team) {
  return Training(data, paths, budget_bytes, team).run();
}

}  // namespace widemargin
