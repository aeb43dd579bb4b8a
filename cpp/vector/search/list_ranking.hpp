#pragma once

#include <cstddef>
#include <span>

#include "vector/search/segment_query.hpp"

namespace corymb::vec {

/// Ranks the inverted lists for one query, and describes the progress of a probe.
///
/// A node with the residual r from the centroid c has the squared distance |q - c|^2 + |r|^2 - 2 (q - c).r
/// from the query q. Over a list with the RMS radius R, these distances have the mean |q - c|^2 + R^2, and a
/// spread proportional to R |q - c|. A distance's *deviation* is the amount by which it is below that mean,
/// in units of that spread. Lists are ranked by the deviation that a hit would need, and the deviations of
/// the nearest nodes of the probed lists show which values are plausible. Unlike centroid distance, this also
/// ranks lists of very different radii, as skewed norms produce.
class ListRanking {
 public:
  struct ProbedList {
    float min_distance;
    float deviation;
  };
  /// The float arrays have one value per list, and are padded for SIMD.
  struct Buffers {
    Array<float> mean_distances;
    Array<float> inverse_spreads;
    /// 0 for a list that was taken.
    Array<float> node_counts;
    Array<float> required_deviations;
    Array<float> tails;
    Array<float> weighted_tails;
    Array<ProbedList> probed_lists;
    ReservoirTopN reservoir;
  };

  /// `node_counts` has the number of nodes that each list may contribute, or is empty to use the lists'
  /// sizes.
  ListRanking(const SegmentQuery& search, std::span<const float> node_counts, Buffers& buffers);

  /// Ranks the remaining lists by how likely they are to hold a node within `threshold`, unless that is
  /// infinite.
  void update_threshold(float threshold);

  /// Removes up to `count` of the best remaining lists. The IDs of the returned keys are the lists.
  std::span<const Key> take_best_lists(std::size_t count);

  /// Records the estimated distances of the nodes that were scanned in `list`, if there are any.
  void add_probed_list(Id list, std::span<const float> distances);
  std::size_t probed_list_count() const { return buffers_.probed_lists.size(); }

  /// Returns the features of the stopping rule, for a probe that has found `hit_count` hits within the
  /// threshold.
  SearchFeatures compute_features(float hit_count);

 private:
  const SegmentQuery& search_;
  const ListStatistics& statistics_;
  Buffers& buffers_;
  std::size_t list_count_;
  float threshold_ = kInfinity;
  float total_node_count_ = 0;
  float taken_node_count_ = 0;
  std::size_t taken_list_count_ = 0;
};

}  // namespace corymb::vec
