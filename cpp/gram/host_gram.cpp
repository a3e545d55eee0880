#include "gram/host_gram.hpp"

#include "gram/direct_coding.hpp"
#include "gram/packed_coding.hpp"

namespace widemargin {

HostGram::HostGram(const Matrix& rows, std::vector<double> weights)
    : rows_(rows), weights_(std::move(weights)) {
  EXPECTS(rows.height > 0 && rows.width > 0);
  EXPECTS(weights_.empty() || length(weights_) == rows.width);
}

const Coding& HostGram::fast(Quantity quantity, ThreadPool& pool) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Coding>& coding = fast_[quantity];
  if (coding) return *coding;
  // The dot product and the squared distance read the same words.
  auto rows = packed(quantity == Quantity::dot ? Quantity::sqeuclidean : quantity, pool);
  if (!rows) return exact(quantity, pool);
  coding = std::make_unique<PackedCoding>(std::move(rows), quantity);
  return *coding;
}

const Coding& HostGram::precise(Quantity quantity, ThreadPool& pool) {
  // Narrower rows would not repay the pass over the norms. Empirical.
  constexpr Index kWide = 32;
  if (const Coding& coding = fast(quantity, pool); coding.has_float64()) return coding;
  if (quantity != Quantity::sqeuclidean || !weights_.empty() || rows_.width < kWide) {
    return exact(quantity, pool);
  }
  const std::lock_guard lock(mutex_);
  if (!expanded_) expanded_ = std::make_unique<DirectCoding>(rows_, squared_norms(pool));
  return *expanded_;
}

const Coding& HostGram::exact(Quantity quantity, ThreadPool& pool) {
  // Such rows are all remainder, which is measured in float64.
  if (is_wide_and_sparse(rows_) && quantity != Quantity::chebyshev) return fast(quantity, pool);
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Coding>& coding = exact_[quantity];
  if (!coding) coding = std::make_unique<DirectCoding>(rows_, quantity, weights_);
  return *coding;
}

std::shared_ptr<const PackedRows> HostGram::packed(Quantity quantity, ThreadPool& pool) {
  if (const auto found = packed_.find(quantity); found != packed_.end()) return found->second;
  std::shared_ptr<const PackedRows> rows;
  if (auto encoding = choose_encoding(rows_, quantity, weights_, pool)) {
    rows =
        std::make_shared<PackedRows>(std::make_shared<Encoding>(*std::move(encoding)), rows_, pool);
    ++codings_;
  }
  return packed_[quantity] = rows;
}

std::span<const double> HostGram::squared_norms(ThreadPool& pool) {
  const std::lock_guard lock(mutex_);
  if (squared_norms_.empty()) {
    std::vector<double> norms(rows_.height);
    pool.for_ranges(rows_.height, 2048, [&](Index first, Index end) {
      for (Index row = first; row < end; ++row) norms[row] = rows_.squared_norm(row);
    });
    squared_norms_ = std::move(norms);
  }
  return squared_norms_;
}

}  // namespace widemargin
