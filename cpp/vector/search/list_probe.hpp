#pragma once

#include <cstddef>

#include "vector/search/reranker.hpp"

namespace corymb::vec {

/// The nodes that pass a filter, listed in advance. This is faster than testing each scanned node if few of
/// them pass.
struct AllowedNodes {
  /// Above this selectivity, testing each scanned node is faster.
  static constexpr float kMaxSelectivity = 0.3F;

  AllowedNodes(const NodeMap& node_map, Ids rows);

  /// In ascending order, and so grouped by inverted list.
  Array<Id> nodes;
  /// The offset of each list in `nodes`, followed by the size of `nodes`.
  Array<Id> list_starts;
  /// The number of allowed nodes in each list.
  Array<float> node_counts;
};

/// Scans the codes of the allowed nodes in inverted lists, and passes them to a Reranker. Call only one
/// method on an instance. Each thread has one instance at a time.
class ListProbe {
 public:
  /// If `allowed_nodes` is null, the probe tests the filter on each node.
  ListProbe(const SegmentQuery& search, const AllowedNodes* allowed_nodes, Reranker& reranker);

  void scan_all_lists();

  /// Scans lists in ascending order of centroid distance, until it has covered `min_list_count` lists and
  /// `min_node_count` allowed nodes.
  void scan_nearest_lists(std::size_t min_list_count, std::size_t min_node_count);

  /// Scans the most promising lists in growing batches, until the predicted miss rate reaches that of the
  /// request.
  /// The first batch has about `min_node_count` nodes or more.
  void scan_until_converged(float min_node_count = 0);

 private:
  void append_list(Id list);
  ScoredNodes score_appended_nodes();

  const SegmentQuery& search_;
  const AllowedNodes* allowed_nodes_;
  Reranker& reranker_;
  struct Buffers;
  Buffers& buffers_;
  /// The number of nodes in `Buffers::nodes` that have not been scored yet.
  std::size_t appended_count_ = 0;
};

}  // namespace corymb::vec
