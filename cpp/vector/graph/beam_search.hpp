#pragma once

#include <cstddef>
#include <span>

#include "vector/graph/bucket_queue.hpp"
#include "vector/graph/graph.hpp"
#include "vector/graph/visited_table.hpp"
#include "vector/quantization/distance_computer.hpp"

namespace corymb::vec {

/// Best-first beam search of a graph, as in HNSW's SEARCH-LAYER (Malkov and Yashunin, 2018). An instance
/// belongs to one thread, and reuses its buffers between searches.
///
/// Unlike HNSW, each step expands several nodes, and the steps are pipelined to hide memory latency:
/// adjacency lists are prefetched while the previous step's neighbors are scored, and codes are prefetched
/// while those distances are inserted into the queue. The beam has no fixed width: it grows until the caller
/// stops.
class BeamSearch {
 public:
  /// The maximum number of nodes that one step expands.
  static constexpr std::size_t kMaxExpansions = 8;

  /// Starts a new search. `distance_computer` must outlive it.
  void reset(const Graph& graph, const DistanceComputer& distance_computer);

  /// Visits `nodes`, which are then pending until they are scored.
  void add_entry_points(Ids nodes);

  /// Greedily searches an upper layer, until the nearest node has been expanded in it. No step may have run.
  void search_upper_layer(const Graph::Layer& layer);

  /// Runs one step in `layer`: scores the pending nodes, visits the neighbors of the nodes that the previous
  /// step selected, and selects up to `expansion_count` more. Returns false if no node is pending or
  /// selected.
  bool run_step(const Graph::Layer& layer, std::size_t expansion_count);

  /// Scores the pending nodes, and returns all visited nodes.
  ScoredNodes score_pending_nodes();

  /// The nearest scored nodes in ascending order of distance, up to the last one that a step has selected.
  /// Their count corresponds to HNSW's `ef`. The IDs in the keys are indexes into `get_scored_nodes`.
  std::span<const Key> get_beam() const { return std::span(selected_keys_).first(beam_size_); }
  /// The nodes that have been scored, in visit order.
  ScoredNodes get_scored_nodes() {
    return {visited_.nodes().first(scored_count_), distances_.data(), errors_.data()};
  }
  /// Returns whether a step has selected a node whose ID is in [`begin`, `end`).
  bool has_selected_any(Id begin, Id end) const;
  /// Adds the nearest of the scored nodes with indexes in [`begin`, `end`) to the selection of the last step,
  /// whatever its rank. Call it at most once per step.
  void select_nearest_in_range(const Graph::Layer& layer, Id begin, Id end);
  /// The nodes that the last step selected.
  Ids selected_nodes() const { return selected_nodes_; }
  Ids visited_nodes() const { return visited_.nodes(); }
  std::size_t visited_count() const { return visited_.size(); }
  /// The number of nodes that have been selected for expansion in the base layer.
  std::size_t selected_count() const { return all_selected_nodes_.size(); }
  std::size_t pending_count() const { return visited_.size() - scored_count_; }

 private:
  Key find_nearest(Id begin, Id end) const;
  void select_nodes(const Graph::Layer& layer, std::size_t count);

  const DistanceComputer* distance_computer_ = nullptr;
  VisitedTable visited_;
  Array<float> distances_;
  Array<float> errors_;
  std::size_t scored_count_ = 0;
  BucketQueue unselected_;
  /// The nodes that were selected from `unselected_`, in ascending order of distance.
  Array<Key> selected_keys_;
  /// Also has the nodes that `select_nearest_in_range` selected.
  Array<Id> all_selected_nodes_;
  std::size_t beam_size_ = 0;
  Id selection_buffer_[kMaxExpansions + 1] = {};
  /// The nodes that the next step expands.
  std::span<Id> selected_nodes_;
};

}  // namespace corymb::vec
