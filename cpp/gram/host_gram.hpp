#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "gram/gram.hpp"

namespace widemargin {

class PackedRows;

// A Gram in main memory. It views the caller's matrix, and codes it when first asked.
class HostGram final : public Gram {
 public:
  // `weights` is empty, or has one for each column. They apply to the three summed distances.
  explicit HostGram(const Matrix& rows, std::vector<double> weights = {});

  const Matrix& rows() const override { return rows_; }
  const Coding& fast(Quantity quantity, ThreadPool& pool) override;
  const Coding& precise(Quantity quantity, ThreadPool& pool) override;
  const Coding& exact(Quantity quantity, ThreadPool& pool) override;
  std::span<const double> squared_norms(ThreadPool& pool) override;

  // How often any Gram of this process has coded its rows.
  static Size codings() { return codings_; }

 private:
  std::shared_ptr<const PackedRows> packed(Quantity quantity, ThreadPool& pool);

  const Matrix rows_;
  const std::vector<double> weights_;

  std::recursive_mutex mutex_;
  std::map<Quantity, std::shared_ptr<const PackedRows>> packed_;
  std::map<Quantity, std::unique_ptr<Coding>> fast_, exact_;
  std::unique_ptr<Coding> expanded_;
  std::vector<double> squared_norms_;
  static inline std::atomic<Size> codings_ = 0;
};

}  // namespace widemargin
