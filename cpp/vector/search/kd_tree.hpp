#pragma once

#include <cstddef>
#include <optional>

#include "vector/search/segment_query.hpp"

namespace corymb::vec {

/// An exact index for vectors of very few dimensions: a k-d tree (Bentley, 1975) with a bounding box at each
/// tree node. It is a complete binary tree in an array, where the children of tree node i are 2i + 1 and 2i
/// + 2. Its leaves are the inverted lists of a NodeMap.
class KdTree {
 public:
  /// Returns whether a tree is faster than a graph and than an exact scan for `store`.
  static bool is_suitable_for(const VectorStore& store);

  static KdTree build(const VectorStore& store, ExecutionContext& context);
  static std::optional<KdTree> read(const SectionReader& in, const VectorStore& store);
  void write(const SectionWriter& out) const;

  /// Collects the same rows as an exact scan.
  void search(const SegmentRequest& request, const ExactQuery& query, TopKCollector& collector) const;

 private:
  KdTree(NodeMap nodes, MaybeOwnedArray<float> boxes) : nodes_(std::move(nodes)), boxes_(std::move(boxes)) {}

  NodeMap nodes_;
  /// For each tree node, the minimum of each dimension, then the maximum of each, and then the smallest norm.
  /// Under `cosine`, the vectors are normalized.
  MaybeOwnedArray<float> boxes_;
};

}  // namespace corymb::vec
