#include "vector/search/top_k_collector.hpp"

#include <algorithm>

namespace corymb::vec {

bool TopKCollector::collect(float score, Id row) {
  const Key key = make_key(0 - score, row);
  if (key > threshold_key_) return false;
  reserve_additional(1);
  if (is_sorted_) {
    insert_in_order(key);
    return true;
  }
  keys_[size_++] = key;
  shrink_if_over(k_ / 16);
  return true;
}

void TopKCollector::insert_in_order(Key key) {
  std::size_t position = size_;
  for (; position > 0 && keys_[position - 1] > key; --position) keys_[position] = keys_[position - 1];
  keys_[position] = key;
  if (++size_ >= k_) keep_first_k();
}

void TopKCollector::collect(const float* scores, Ids rows) {
  is_sorted_ = false;
  reserve_additional(rows.size());
  Key* next = &keys_[size_];
  const Key threshold_key = threshold_key_;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Key key = make_key(0 - scores[i], rows[i]);
    *next = key;
    next += key > threshold_key ? 0 : 1;
  }
  size_ = next - keys_.data();
  shrink_if_over(k_ / 3);
}

std::span<const Key> TopKCollector::sort_results() {
  if (size_ > k_) shrink_if_over(0);
  const std::span<Key> results(keys_.data(), size_);
  if (!std::ranges::is_sorted(results)) sort_keys(results);
  return results;
}

void TopKCollector::reserve_additional(std::size_t count) {
  if (keys_.size() <= size_ + count) keys_.resize(2 * (size_ + count) + 1);
}

void TopKCollector::shrink_if_over(std::size_t max_excess) {
  if (size_ < (is_full_ ? k_ + max_excess + 1 : k_)) return;
  partition_smallest({keys_.data(), size_}, k_);
  keep_first_k();
}

void TopKCollector::keep_first_k() {
  size_ = k_;
  threshold_key_ = keys_[k_ - 1];
  is_full_ = true;
}

}  // namespace corymb::vec
