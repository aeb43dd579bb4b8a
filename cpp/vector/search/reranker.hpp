#pragma once

#include <cstddef>
#include <span>

#include "vector/search/segment_query.hpp"

namespace corymb::vec {

/// Turns estimated distances into exact hits. A node is a candidate while its *lower bound*, the estimate
/// minus a multiple of its standard error, is within the k-th best exact distance. Fine codes tighten the
/// bounds, and rows are then scored in ascending order of bound. An instance serves one SegmentQuery, and
/// each thread has one at a time.
class Reranker {
 public:
  explicit Reranker(const SegmentQuery& search);

  /// Passes the competitive rows of `scored` to the collector, and overwrites the distances of the
  /// candidates. `expected_threshold` is a guess of the k-th best distance, or infinity. It affects only the
  /// speed.
  void rerank(ScoredNodes scored, float expected_threshold = kInfinity);

  /// Makes later calls skip the nodes that have been scored exactly so far. Without it, no node may be passed
  /// twice.
  void skip_scored_nodes();

 private:
  float get_threshold() const;
  float get_error_multiple() const;
  void add_error_sample(float error, float standard_error);
  std::span<Key> select_candidates(ScoredNodes scored, std::size_t max_count, float threshold) const;
  std::span<Key> partition_accepted(std::span<Key> candidates, ScoredNodes scored) const;
  void refine_bounds(std::span<Key> candidates, ScoredNodes scored);
  void score_exactly(std::span<const Key> candidates, ScoredNodes scored);

  const SegmentQuery& search_;
  struct Buffers;
  Buffers& buffers_;
  /// The number of standard errors between an estimate and its lower bound.
  float z_score_;
  /// The observed errors of projected coarse codes, in standard errors. They are larger than 1, because the
  /// standard error omits the discarded axes.
  float squared_error_sum_ = 0;
  float error_count_ = 0;
  /// The first elements of `Buffers::scored_nodes` that are sorted and must be skipped.
  std::size_t skipped_count_ = 0;
};

}  // namespace corymb::vec
