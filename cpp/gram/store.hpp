#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "gram/geometry.hpp"
#include "gram/page_pool.hpp"

namespace widemargin {

// The float32 squared distances that solvers have asked for, under one memory budget. A distance
// serves every kernel, C and fold.
//
// The rows of each class are cut into sheets. What is stored is one row's distances to one sheet,
// so a row's distances to its own class serve all of that class's pairs. Rows that do not fit the
// budget are computed again each time, to the same bits.
class Store {
 public:
  class Sheet {
   public:
    Sheet(Geometry& geometry, std::span<const Index> members);

    template <class Real>
    const Real* halves() const {
      return std::get<std::vector<Real>>(halves_).data();
    }

    const std::span<const Index> rows;

   private:
    friend Store;

    template <class Real>
    struct Packed {
      std::once_flag built;
      std::unique_ptr<Panel> panel;
    };

    // The distances from the rows of one class.
    struct Shelf {
      std::mutex mutex;
      std::vector<float*> rows;  // by rank in the class; null until computed
      std::vector<float*> pages;
      Size room = 0;  // the values left on the last page
    };

    std::tuple<std::vector<float>, std::vector<double>> halves_;
    std::tuple<Packed<float>, Packed<double>> packed_;
    std::mutex mutex_;
    std::unordered_map<Index, Shelf> shelves_;
  };

  // `classes` gives each row's class, or -1 for a row to leave out.
  Store(Geometry& geometry, std::span<const Index> classes, Index class_count, Size budget_bytes);

  Geometry& geometry() const { return geometry_; }
  std::deque<Sheet>& sheets(Index of_class) { return sheets_[of_class]; }
  std::span<const Index> members(Index of_class) const { return members_[of_class]; }
  Index class_of(Index row) const { return classes_[row]; }
  // False when distances are cheaper to compute than to keep.
  bool keeps_rows() const { return keeps_rows_; }

  // Points out[r] at the distances from rows[r] to the sheet, in the store or in `scratch`.
  // The rows are distinct, and of one class.
  template <class Real>
  void fetch(Sheet& sheet, std::span<const Index> rows, Block<Real>& scratch, Real** out);

  // Points out[r] at the stored distances from rows[r] to the sheet, or at null if there are none.
  void find(Sheet& sheet, std::span<const Index> rows, const float** out);

  // Frees the distances between two classes, which nobody may be reading.
  void release(Index a, Index b);

 private:
  template <class Real>
  const Panel& panel(Sheet& sheet);
  Sheet::Shelf& shelf(Sheet& sheet, Index of_class);
  float* make_room(Sheet::Shelf& shelf, Index width);

  Geometry& geometry_;
  const std::span<const Index> classes_;
  const bool keeps_rows_;
  std::vector<std::vector<Index>> members_;
  std::vector<Index> ranks_;
  std::vector<std::deque<Sheet>> sheets_;
  PagePool pool_;
};

}  // namespace widemargin
