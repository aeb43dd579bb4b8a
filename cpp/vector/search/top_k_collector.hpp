#pragma once

#include <cstddef>
#include <span>

#include "vector/store/keys.hpp"

namespace corymb::vec {

/// Collects the k rows of one segment with the highest exact scores. Ties are broken by the lower row.
///
/// It appends rows to an unsorted buffer, and periodically reduces the buffer to k by quickselect. This
/// avoids the branch mispredictions of a heap. For a small k, single rows are inserted in order instead.
class TopKCollector {
 public:
  /// Clears the collector. It will keep the top `k` (at least 1) rows with a score of at least `min_score`.
  void reset(std::size_t k, float min_score) {
    size_ = 0;
    k_ = k;
    threshold_key_ = make_key(0 - min_score, INT32_MAX);
    is_full_ = false;
    is_sorted_ = k <= kMaxSortedK;
  }

  std::size_t k() const { return k_; }
  /// The number of results so far, which is at most k.
  std::size_t size() const { return size_ < k_ ? size_ : k_; }
  /// Returns the score below which `collect` rejects a row. For a large k, the value is updated only every
  /// few rows.
  float min_competitive_score() const { return get_key_score(threshold_key_); }

  /// Adds `row`, or returns false if it cannot be among the top k. Each row may be collected only once.
  bool collect(float score, Id row);
  /// Like the single-row `collect`, for each of `rows`. `scores` has one value per row.
  void collect(const float* scores, Ids rows);

  /// Returns the results in descending order of score. Call `reset` before collecting more rows.
  std::span<const Key> sort_results();

  static float get_key_score(Key key) { return 0 - get_key_distance(key); }

 private:
  static constexpr std::size_t kMaxSortedK = 128;

  void insert_in_order(Key key);
  void keep_first_k();
  void reserve_additional(std::size_t count);
  void shrink_if_over(std::size_t max_excess);

  Array<Key> keys_;
  std::size_t size_ = 0;
  std::size_t k_ = 0;
  /// `collect` rejects every key that is greater than this key.
  Key threshold_key_ = 0;
  /// True if `threshold_key_` is the key of the k-th row, and false while it represents `min_score`.
  bool is_full_ = false;
  bool is_sorted_ = false;
};

}  // namespace corymb::vec
