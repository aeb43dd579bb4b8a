#pragma once

#include <cstddef>

#include "vector/search/ann_index.hpp"
#include "vector/search/stopping_rule.hpp"
#include "vector/search/top_k_collector.hpp"

namespace corymb::vec {

/// What a search requires of one segment. It is the same for every query.
struct SegmentRequest {
  /// Returns whether any row of `node` passes the filter.
  bool is_allowed(const NodeMap& nodes, Id node) const {
    return allowed == nullptr ||
           nodes.any_of_rows(node, [&](Id row) { return allowed->contains(store->get_doc(row)); });
  }

  /// Passes the allowed rows of `node`, which all have the score `score`, to `collector`.
  void collect_rows(const NodeMap& nodes, Id node, float score, TopKCollector& collector) const {
    // The rows are in ascending order, so once the collector rejects one, it would reject all later ones.
    nodes.any_of_rows(node, [&](Id row) {
      return (allowed == nullptr || allowed->contains(store->get_doc(row))) && !collector.collect(score, row);
    });
  }

  /// Returns `log_miss_rate`, lowered for a small k, where there are too few candidates to estimate errors
  /// well.
  float get_cautious_log_miss_rate() const { return log_miss_rate - (k < 5 ? 2.5F : 0); }

  const VectorStore* store = nullptr;
  std::size_t k = 0;
  /// The base-2 logarithm of the allowed fraction of missed neighbors, 1 - recall.
  float log_miss_rate = 0;
  /// Null if all documents are allowed.
  const DocSet* allowed = nullptr;
  /// The fraction of the segment's rows that pass the filter.
  float selectivity = 1;
  /// The miss rate applies to at least this many hits. It lets a segment that holds none of the top k stop.
  float min_hit_count = 1;
  const SearchObserver* observer = nullptr;
};

/// The state that the stages of one query's search of one AnnIndex share.
struct SegmentQuery {
  /// Returns the distance above which a node cannot enter the collector.
  float get_threshold() const {
    return distance_computer.score_to_distance(collector.min_competitive_score());
  }

  const SegmentRequest& request;
  const AnnIndex& index;
  const ExactQuery& query;
  PreparedQuery& prepared;
  TopKCollector& collector;
  const DistanceComputer distance_computer{*request.store, index.nodes, index.quantizer,
                                           index.codes,    query,       prepared};
};

}  // namespace corymb::vec
