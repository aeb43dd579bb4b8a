#pragma once

#include <cstddef>
#include <span>

#include "vector/quantization/scalar_quantizer.hpp"

namespace corymb::vec {

/// The per-query state for one quantizer: the quantized query and its distance to each centroid. Segments
/// that share a quantizer also share this state.
class PreparedQuery {
 public:
  /// False if the query could not be transformed or quantized, and needs an exact scan.
  bool is_usable() const { return is_usable_; }
  simd::CodeQuery coarse() const {
    return coarse_.make_code_query(centroid_distances_.data(), centroid_distances_.size() - 1);
  }
  /// The estimate from a fine code is a correction to add to the coarse estimate. Its error grows with
  /// `node_distance`, the approximate squared distance from the query to the nodes.
  simd::CodeQuery fine(float node_distance) const {
    simd::CodeQuery query = fine_.make_code_query(&kZeroDistance, 0);
    query.error_base += node_distance;
    return query;
  }

  /// The squared distance to the centroid of each list.
  std::span<const float> centroid_distances() const { return {centroid_distances_.data(), list_count_}; }
  /// The squared norm of the part of the query that the projection of the coarse codes discards.
  float discarded_squared_norm() const { return discarded_squared_norm_; }

  /// Returns the inverted list whose centroid is the `rank`-th nearest, counting from 0. The lists are sorted
  /// lazily.
  Id get_nearest_list(std::size_t rank) {
    if (rank >= sorted_list_count_) sort_lists(rank);
    return get_key_id(lists_[rank]);
  }

 private:
  friend class Quantizer;
  static constexpr float kZeroDistance = 0;

  void set_centroid_distances(std::span<const float> distances);
  void sort_lists(std::size_t rank);

  bool is_usable_ = false;
  float discarded_squared_norm_ = 0;
  QuantizedQuery coarse_;
  QuantizedQuery fine_;
  /// Padded with infinity to a size that is a power of two.
  Array<float> centroid_distances_;
  std::size_t list_count_ = 0;
  Array<Key> lists_;
  std::size_t sorted_list_count_ = 0;
};

}  // namespace corymb::vec
