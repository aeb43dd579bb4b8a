#pragma once

#include <cstddef>

#include "vector/graph/beam_search.hpp"
#include "vector/search/segment_query.hpp"

namespace corymb::vec {

/// Feeds a beam search with nodes from the inverted lists nearest to the query.
///
/// A query's neighbors may lie in several regions that have few edges between them: the query may combine two
/// topics, or near-duplicates may use up each other's edges. A search from a single entry point finds only
/// one region. The explorer therefore samples the nearest lists one after another, and has the search expand
/// the nearest sampled node of each list in which it has expanded none.
class ListExplorer {
 public:
  /// The sampled nodes of a list, as a range of indexes in visit order.
  struct Sample {
    Id list;
    Id begin;
    Id end;
  };
  struct Buffers {
    Array<Sample> samples;
    Array<Id> nodes;
  };

  ListExplorer(const SegmentQuery& search, BeamSearch& beam_search, Buffers& buffers);

  /// Enters the top layer at nodes of the nearest lists, and descends to the base layer.
  void descend_layers();

  /// Call this after each step of the search in the base layer, with the number of earlier steps.
  void explore_next_list(std::size_t step);

  /// Returns the squared distance to the centroid of the `rank`-th nearest list, or of the last list if there
  /// are fewer.
  float get_centroid_distance(std::size_t rank) const;
  /// Returns the squared distance to the nearest centroid whose list may still be unexplored.
  float get_unexplored_distance() const;
  /// Returns the mean squared distance to the nodes that were sampled before the first step, which must have
  /// run.
  float compute_mean_sample_distance() const;

 private:
  void visit_layer_nodes(Id list, std::size_t level);
  void sample_list(Id list);
  bool is_explored(Id list) const;
  void skip_explored_samples();

  const SegmentQuery& search_;
  const std::span<const Graph::Layer> layers_;
  const std::size_t list_count_;
  BeamSearch& beam_search_;
  Array<Sample>& samples_;
  Array<Id>& node_buffer_;
  /// The range of indexes that `descend_layers` sampled for layer 1.
  Id initial_begin_ = 0;
  Id initial_end_ = 0;
  /// The rank of the first list that has not been sampled or skipped.
  std::size_t next_rank_ = 0;
  /// The first of `samples_` whose list may be unexplored.
  std::size_t next_sample_ = 0;
};

}  // namespace corymb::vec
