#include "gram/store.hpp"

#include <algorithm>

namespace widemargin {
namespace {

// A sheet is the unit of work for a thread, and its packed rows should stay in the cache.
constexpr Index kSheetRows = 1024;
// The cycles that writing a distance to memory and reading it back are worth. Empirical.
constexpr double kKeepingCycles = 2;

}  // namespace

Store::Sheet::Sheet(Geometry& geometry, std::span<const Index> members)
    : rows(members), halves_(geometry.halves<float>(rows), geometry.halves<double>(rows)) {}

Store::Store(Geometry& geometry, std::span<const Index> classes, Index class_count,
             Size budget_bytes)
    : geometry_(geometry),
      classes_(classes),
      keeps_rows_(geometry.quality().cost > kKeepingCycles),
      members_(class_count),
      ranks_(classes.size()),
      sheets_(class_count),
      pool_(budget_bytes) {
  for (Index row = 0; row < length(classes); ++row) {
    if (classes[row] < 0) continue;
    ranks_[row] = length(members_[classes[row]]);
    members_[classes[row]].push_back(row);
  }
  for (Index c = 0; c < class_count; ++c) {
    const Index count = length(members_[c]);
    if (count == 0) continue;
    const Index size = padded(ceil_div(count, ceil_div(count, kSheetRows)));
    for (Index piece = 0; piece < ceil_div(count, size); ++piece) {
      sheets_[c].emplace_back(geometry, piece_of(members(c), piece, size));
    }
  }
}

template <class Real>
void Store::fetch(Sheet& sheet, std::span<const Index> rows, Block<Real>& scratch, Real** out) {
  const Panel& columns = panel<Real>(sheet);
  scratch.reshape(length(rows), length(sheet.rows));
  std::copy_n(scratch.rows(), rows.size(), out);
  if constexpr (std::is_same_v<Real, float>) {
    if (keeps_rows_) {
      Sheet::Shelf& kept = shelf(sheet, classes_[rows.front()]);
      std::vector<Index> missing;
      std::vector<float*> targets;
      const std::lock_guard lock(kept.mutex);
      for (Index r = 0; r < length(rows); ++r) {
        float*& stored = kept.rows[ranks_[rows[r]]];
        const bool is_new = stored == nullptr;
        if (is_new) stored = make_room(kept, padded(length(sheet.rows)));
        if (stored) out[r] = stored;
        if (is_new) missing.push_back(rows[r]), targets.push_back(out[r]);
      }
      columns.distances(missing, targets.data());
      return;
    }
  }
  columns.distances(rows, out);
}

template void Store::fetch(Sheet&, std::span<const Index>, Block<float>&, float**);
template void Store::fetch(Sheet&, std::span<const Index>, Block<double>&, double**);

void Store::find(Sheet& sheet, std::span<const Index> rows, const float** out) {
  std::vector<Index> done;
  for (const Index row : rows) {
    const Index of_class = classes_[row];
    if (std::ranges::find(done, of_class) != done.end()) continue;
    done.push_back(of_class);
    Sheet::Shelf& kept = shelf(sheet, of_class);
    const std::lock_guard lock(kept.mutex);
    for (Index r = 0; r < length(rows); ++r) {
      if (classes_[rows[r]] == of_class) out[r] = kept.rows[ranks_[rows[r]]];
    }
  }
}

void Store::release(Index a, Index b) {
  for (const auto& [columns, rows] : {std::pair{a, b}, std::pair{b, a}}) {
    for (Sheet& sheet : sheets_[columns]) {
      const std::lock_guard lock(sheet.mutex_);
      if (auto kept = sheet.shelves_.extract(rows)) pool_.give_back(kept.mapped().pages);
    }
  }
}

template <class Real>
const Panel& Store::panel(Sheet& sheet) {
  if constexpr (std::is_same_v<Real, double>) {
    if (geometry_.quality().is_precise) return panel<float>(sheet);
  }
  auto& packed = std::get<Sheet::Packed<Real>>(sheet.packed_);
  std::call_once(packed.built, [&] { packed.panel = geometry_.space<Real>().pack(sheet.rows); });
  return *packed.panel;
}

Store::Sheet::Shelf& Store::shelf(Sheet& sheet, Index of_class) {
  const std::lock_guard lock(sheet.mutex_);
  const auto [place, is_new] = sheet.shelves_.try_emplace(of_class);
  if (is_new) place->second.rows.resize(members_[of_class].size());
  return place->second;
}

float* Store::make_room(Sheet::Shelf& shelf, Index width) {
  if (shelf.room < width) {
    float* const page = pool_.take();
    if (!page) return nullptr;
    shelf.pages.push_back(page);
    shelf.room = PagePool::kPageValues;
  }
  float* const row = shelf.pages.back() + (PagePool::kPageValues - shelf.room);
  shelf.room -= width;
  return row;
}

}  // namespace widemargin
