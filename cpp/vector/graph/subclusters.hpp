#pragma once

#include "runtime/execution_context.hpp"
#include "vector/quantization/kmeans.hpp"

namespace corymb::vec {

/// A second level of k-means, which splits each inverted list into subclusters of about 200 points. The graph
/// build compares the points of nearby subclusters.
struct Subclusters {
  Subclusters() = default;
  Subclusters(const Points& points, const Groups& lists, ExecutionContext& context);

  /// Recomputes `centroids` from `points`, where `point_order` takes the role of `order`.
  void update_centroids(const Points& points, Ids point_order, ExecutionContext& context);

  /// Returns the non-empty subclusters of the sample that consists of every `stride`-th node. Its `order` is
  /// empty.
  Subclusters sample_nodes(std::size_t stride) const;

  std::size_t size() const { return starts.size() - 1; }

  /// The point IDs, grouped by list and then by subcluster. A point's
  /// index in this array becomes its node ID.
  Array<Id> order;
  /// The offset of each subcluster in `order`, followed by the size of `order`.
  Array<Id> starts = {0};
  Points centroids;
};

}  // namespace corymb::vec
