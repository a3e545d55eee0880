#include "svm/training.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace widemargin {
namespace {

constexpr double kSolvingShare = 0.95;  // of the progress bar

// A path's kernel in each form that its fits need.
struct PathKernel {
  GramKernel solved;                      // the solver's
  CodedKernel cached;                     // the source of its float32 values
  GramKernel applied;                     // the true one
  std::span<const double> squared_norms;  // see `PairMatrix`
};

// The linear kernel is solved in its centred form. Other kernels on the dot product share the
// cached squared distances, if another path needs those and they come from integer or float64 sums.
std::vector<PathKernel> prepare(Gram& gram, std::span<const Path> paths, ThreadPool& pool) {
  const bool has_distances = std::ranges::any_of(paths, [](const Path& path) {
    return path.kernel.is_linear() || path.kernel.quantity() == Quantity::sqeuclidean;
  });
  std::vector<PathKernel> kernels;
  for (const Path& path : paths) {
    const GramKernel direct = GramKernel::of(gram, path.kernel, pool);
    PathKernel& kernel = kernels.emplace_back(PathKernel{direct, direct.fast, direct, {}});
    if (path.kernel.is_linear()) {
      kernel.solved = GramKernel::of(gram, path.kernel, pool, /*is_centred=*/true);
      kernel.cached = kernel.solved.fast;
      kernel.squared_norms = gram.squared_norms(pool);
    } else if (has_distances && path.kernel.quantity() == Quantity::dot &&
               direct.fast.coding().has_float64()) {
      kernel.cached = {path.kernel, gram.fast(Quantity::sqeuclidean, pool),
                       gram.squared_norms(pool)};
    }
  }
  return kernels;
}

// The solver's dot products suit its training rows, and a held-out row far beyond them may lose all
// its digits there. Returns such rows.
std::vector<Index> find_outliers(const Matrix& rows, const Path& path) {
  constexpr double kFar = 16;
  const Index first = std::ranges::max_element(path.weights) - path.weights.begin();
  if (path.kernel.quantity() != Quantity::dot || path.held_out.empty()) return {};
  const Point centre(rows, first);
  const auto distance = [&](Index row) { return centre.measure(Quantity::sqeuclidean, rows, row); };
  double spread = 0;
  for (Index row = 0; row < rows.height; ++row) {
    if (path.weights[row] > 0) spread = std::max(spread, distance(row));
  }
  std::vector<Index> outliers;
  for (const Index row : path.held_out) {
    if (!(distance(row) <= kFar * spread)) outliers.push_back(row);
  }
  return outliers;
}

// Lists the support vectors by class and then by row, each with its coefficient in every pair.
Machine assemble(const TrainingSet& data, std::span<const PairFit> pairs) {
  Machine machine;
  std::vector<std::int64_t> next(data.classes.size());
  for (const PairFit& pair : pairs) {
    machine.intercepts.push_back(pair.intercept);
    for (const auto& [row, coef] : pair.support) {
      if (next[row]++ == 0) machine.support.push_back(row);
    }
  }
  std::ranges::sort(machine.support, {},
                    [&](Index row) { return std::pair{data.classes[row], row}; });
  std::vector<Index>& class_starts = machine.class_starts;
  class_starts.resize(data.class_count + 1);
  for (const Index row : machine.support) {
    ++class_starts[data.classes[row] + 1];
    const std::int64_t first = machine.starts.back();
    machine.starts.push_back(first + std::exchange(next[row], first));
  }
  std::partial_sum(class_starts.begin(), class_starts.end(), class_starts.begin());
  machine.pairs.resize(machine.starts.back());
  machine.coef.resize(machine.starts.back());
  for (Index p = 0; p < length(pairs); ++p) {
    for (const auto& [row, coef] : pairs[p].support) {
      machine.pairs[next[row]] = p;
      machine.coef[next[row]++] = coef;
    }
  }
  return machine;
}

// Tables of few levels are full of equal rows. Those are narrow, so that looking costs little.
bool may_have_copies(const PathKernel& kernel) {
  const Coding& coding = kernel.cached.coding();
  return coding.quantity() != Quantity::given && !BlockCache::keeps(coding);
}

class Training {
 public:
  Training(const TrainingSet& data, std::span<const Path> paths, Size budget_bytes,
           ThreadPool& pool)
      : data_(data),
        paths_(paths),
        pool_(pool),
        cache_(data.classes, data.class_count, budget_bytes,
               std::ranges::all_of(kernels_, may_have_copies) ? &data.gram.rows() : nullptr),
        paths_left_(pairs_.size()),
        pairs_left_(data.class_count) {
    for (const Path& path : paths) {
      EXPECTS(path.weights.size() == data.classes.size() && std::ranges::is_sorted(path.costs));
      (path.follows ? followers_ : leaders_).push_back(length(first_fit_));
      first_fit_.push_back(length(fits_));
      std::vector<Index>& places = held_out_places_.emplace_back();
      if (!path.held_out.empty()) places.assign(data.classes.size(), -1);
      for (Index i = 0; i < length(path.held_out); ++i) places[path.held_out[i]] = i;
      for (Index c = 0; c < length(path.costs); ++c) {
        fits_.emplace_back().decisions.assign(path.held_out.size() * data.class_count, kInfinity);
        drafts_.push_back({length(first_fit_) - 1, std::vector<PairFit>(pairs_.size())});
      }
    }
    for (auto& left : paths_left_) left = length(leaders_);
    for (auto& left : pairs_left_) left = data.class_count - 1;
  }

  std::vector<Fit> run() && {
    pool_.for_each(length(paths_),
                   [&](Index p) { outliers_[p] = find_outliers(data_.gram.rows(), paths_[p]); });
    // Pair by pair, so that few of the blocks between two classes are alive at once.
    // Tiny pairs go in runs, or threads would spend their time on the pool's lock.
    const Index run =
        length(data_.classes) < 16 * data_.class_count ? data_.class_count / 16 + 1 : 1;
    pool_.for_ranges(length(pairs_) * length(leaders_), run, [&](Index first, Index end) {
      for (Index job = first; job < end; ++job) {
        const Index pair = job / length(leaders_), path = leaders_[job % length(leaders_)];
        solve(path, pair);
        if (path == 0 && !followers_.empty())
          pool_.for_each(length(followers_), [&](Index f) { solve(followers_[f], pair); });
        release(pair);
      }
      pool_.advance(kSolvingShare * (end - first) / length(pairs_) / length(leaders_));
    });
    pool_.for_each(length(fits_), [&](Index f) {
      finish(std::move(drafts_[f]), fits_[f]);
      pool_.advance((1 - kSolvingShare) / length(fits_));
    });
    return std::move(fits_);
  }

 private:
  struct Draft {
    Index path;
    std::vector<PairFit> pairs;
  };

  void solve(Index path, Index pair_number) {
    const Pair pair = pairs_[pair_number];
    const Index classes[] = {pair.first, pair.second};
    const std::vector<Index>& places = held_out_places_[path];
    const auto keep = [&](Index cost, PairFit fit, auto rows, std::span<const double> values) {
      drafts_[first_fit_[path] + cost].pairs[pair_number] = std::move(fit);
      if (places.empty()) return;
      double* const decisions = fits_[first_fit_[path] + cost].decisions.data();
      cache_.for_rows(rows, [&](Index row, Index position) {
        if (places[row] < 0) return;
        const bool is_first = data_.classes[row] == pair.first;
        decisions[Size{places[row]} * data_.class_count + classes[is_first]] =
            is_first ? values[position] : -values[position];
      });
    };
    const PathKernel& kernel = kernels_[path];
    if (solve_tiny(paths_[path], kernel.solved, cache_, pair, pool_, std::cref(keep))) return;
    KernelMatrix matrix(cache_, kernel.solved, kernel.cached,
                        std::span(classes).first(pair.first == pair.second ? 1 : 2),
                        paths_[path].weights, pool_);
    solve_path(data_, paths_[path], start_of(paths_[path], pair_number),
               {pair, matrix, kernel.squared_norms}, pool_, keep);
  }

  Support start_of(const Path& path, Index pair) const {
    Support start = path.follows ? drafts_.front().pairs[pair].support : Support();
    if (!path.follows && path.start) {
      for (auto k = path.start->starts[pair]; k < path.start->starts[pair + 1]; ++k) {
        start.emplace_back(path.start->columns[k], path.start->values[k]);
      }
    }
    std::ranges::sort(start);
    return start;
  }

  void release(Index number) {
    if (--paths_left_[number] > 0) return;
    const Pair pair = pairs_[number];
    cache_.release(pair.first, pair.second);
    for (const Index c : {pair.first, pair.second}) {
      if (--pairs_left_[c] == 0) cache_.release(c, c);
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
    const Path& path = paths_[draft.path];
    const PathKernel& kernel = kernels_[draft.path];
    // From the solver's kernel to the true one.
    for (Index s = 0; s < length(machine.support) && !kernel.squared_norms.empty(); ++s) {
      for (auto k = machine.starts[s]; k < machine.starts[s + 1]; ++k) {
        machine.intercepts[machine.pairs[k]] -=
            machine.coef[k] * kernel.squared_norms[machine.support[s]] / 2;
      }
    }
    if (path.held_out.empty() || fit.status == Status::overflow) return;
    const Expansion expansion(data_.gram, kernel.applied, machine.view());
    redo_outliers(draft.path, expansion, fit);
    if (path.votes) count_votes(path, expansion, fit);
  }

  void redo_outliers(Index path, const Expansion& expansion, Fit& fit) {
    const Queries outliers{data_.gram.rows(), outliers_[path]};
    expansion.evaluate(outliers, pool_, /*progress=*/0, [&](Index row, auto values) {
      const Index own = data_.classes[row], place = held_out_places_[path][row];
      double* const decisions = &fit.decisions[Size{place} * data_.class_count];
      for (Index p = 0; p < length(pairs_); ++p) {
        if (pairs_[p].second == own) decisions[pairs_[p].first] = -values[p];
        if (pairs_[p].first == own) decisions[pairs_[p].second] = values[p];
      }
    });
  }

  // A row whose own class wins all of its pairs is settled. Only the others need every pair.
  void count_votes(const Path& path, const Expansion& expansion, Fit& fit) {
    const Index class_count = data_.class_count;
    std::vector<Vote> votes(data_.classes.size());
    std::vector<Index> rows;
    for (Index i = 0; i < length(path.held_out); ++i) {
      const Index row = path.held_out[i], own = data_.classes[row];
      const auto decisions = piece_of<double>(fit.decisions, i, class_count);
      const double margin = std::ranges::min(decisions);
      votes[row] = margin < 0 ? Vote{1 - own, -margin} : Vote{own, margin};
      // The place of its own class is infinite. Any other such value has overflowed.
      const auto is_finite = [](double value) { return std::isfinite(value); };
      const bool is_sound = std::ranges::count_if(decisions, is_finite) == class_count - 1;
      if (is_sound && (margin > 0 || (margin < 0 && class_count == 2))) continue;
      rows.push_back(row);
    }
    vote({expansion, fit.machine.class_starts}, {data_.gram.rows(), rows}, Case::typical, votes,
         pool_, /*progress=*/0);
    for (const Index row : path.held_out) {
      fit.votes.push_back(votes[row]);
      if (std::isnan(votes[row].margin)) fit.status = Status::overflow;
    }
  }

  const TrainingSet& data_;
  const std::span<const Path> paths_;
  ThreadPool& pool_;
  const std::vector<Pair> pairs_ = pairs_of(data_.class_count);
  const std::vector<PathKernel> kernels_ = prepare(data_.gram, paths_, pool_);
  BlockCache cache_;

  std::vector<std::atomic<Index>> paths_left_, pairs_left_;  // for each pair, and each class
  std::vector<Index> leaders_, followers_;           // paths, by whether they wait for the first
  std::vector<Index> first_fit_;                     // for each path
  std::vector<std::vector<Index>> held_out_places_;  // for each path and row, or -1
  std::vector<std::vector<Index>> outliers_{paths_.size()};  // for each path
  std::vector<Draft> drafts_;
  std::vector<Fit> fits_;
};

}  // namespace

std::vector<Fit> train(const TrainingSet& data, std::span<const Path> paths, Size budget_bytes,
                       ThreadPool& pool) {
  return Training(data, paths, budget_bytes, pool).run();
}

}  // namespace widemargin
