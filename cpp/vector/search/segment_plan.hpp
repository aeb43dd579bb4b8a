#pragma once

#include <cstddef>

#include "runtime/lazy.hpp"
#include "vector/search/kd_tree.hpp"
#include "vector/search/list_probe.hpp"

namespace corymb::vec {

/// The cost-based plan for searching one segment under one filter. It chooses a method from the number of
/// matching rows:
///
/// 1. If very few rows match, it scores them exactly.
/// 2. If the segment has a k-d tree, it searches the tree.
/// 3. It searches the graph, more deeply as fewer rows match. A query for which that would cost more than a
/// scan continues with step 4.
/// 4. It scans the codes of the matching nodes in the most promising inverted lists, or of all matching nodes
/// if they are few.
///
/// The const methods are thread-safe. The structures of the segment and the `allowed` set must outlive the
/// plan.
class SegmentPlan {
 public:
  /// The structures of one segment. `index` and `tree` may be null.
  struct Segment {
    const VectorStore& store;
    const AnnIndex* index;
    const KdTree* tree;
    Method method;
  };

  /// `match_count` is the number of the segment's rows that `allowed` contains, which may be null.
  /// `total_row_count` counts the rows of all segments.
  void initialize(const Segment& segment, const DocSet* allowed, std::size_t match_count,
                  std::size_t total_row_count, const NearOptions& options, std::size_t k);

  /// The k of the collectors. It is at most the number of matching rows, and may exceed the requested k.
  std::size_t k() const { return request_.k; }

  /// The quantizer that must prepare the queries for `search`. If it is null, call `search_exact` instead.
  const Quantizer* quantizer() const { return index_ == nullptr ? nullptr : &index_->quantizer; }

  void search_exact(std::span<const ExactQuery> queries, std::span<TopKCollector> collectors) const;
  void search(const ExactQuery& query, PreparedQuery& prepared, TopKCollector& collector) const;

 private:
  Ids get_allowed_rows() const;
  void scan_lists(const SegmentQuery& search, Reranker& reranker) const;

  SegmentRequest request_;
  /// At most one of `index_` and `tree_` is set.
  const AnnIndex* index_ = nullptr;
  const KdTree* tree_ = nullptr;
  /// The caller's `ef` as a beam width, or as a number of lists. 0 if each query decides when to stop.
  std::size_t beam_width_ = 0;
  std::size_t probed_list_count_ = 0;
  /// The cost at which a graph search gives up, or 0 if the graph is not searched.
  float max_graph_cost_ = 0;
  Lazy<Array<Id>> allowed_rows_;
  Lazy<AllowedNodes> allowed_nodes_;
};

}  // namespace corymb::vec
