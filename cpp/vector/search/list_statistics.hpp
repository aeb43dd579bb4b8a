#pragma once

#include "vector/quantization/quantizer.hpp"
#include "vector/store/node_map.hpp"

namespace corymb::vec {

/// The size and extent of each inverted list, estimated from a sample of its rows. Each array has one value
/// per list.
struct ListStatistics {
  ListStatistics(const VectorStore& store, const NodeMap& nodes, const Quantizer& quantizer);

  Array<float> node_counts;
  /// The mean squared distance from a node to its centroid.
  Array<float> squared_radii;
  /// The reciprocal of the smallest weight of a node (see MetricTransform).
  Array<float> inverse_weights;
};

}  // namespace corymb::vec
