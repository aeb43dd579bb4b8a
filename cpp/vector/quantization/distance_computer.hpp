#pragma once

#include <cstddef>

#include "vector/quantization/quantizer.hpp"
#include "vector/store/node_map.hpp"

namespace corymb::vec {

/// Prefetches the first codes of `nodes`, which the `estimate_distances` kernel does not prefetch itself.
inline void prefetch_codes(const simd::CodeTable& codes, Ids nodes) {
  const std::size_t code_size = codes.line_count * kCacheLineSize;
  for (const Id node : nodes.first(std::min(nodes.size(), simd::kCodePrefetchDistance)))
    prefetch_bytes(codes.bytes + node * code_size, code_size);
}

/// A view of nodes with their estimated distances, and the standard errors of those estimates.
struct ScoredNodes {
  Ids nodes;
  float* distances;
  const float* errors;
};

/// Computes the distances from one query to the nodes of one index. They are estimated from the coarse codes,
/// or exact if the index has no codes.
class DistanceComputer {
 public:
  /// The arrays of `compute_distances` must be followed by this many accessible elements.
  static constexpr std::size_t kPadding = simd::kPanelSize;

  DistanceComputer(const VectorStore& store, const NodeMap& nodes, const Quantizer& quantizer,
                   const Codes& codes, const ExactQuery& query, const PreparedQuery& prepared)
      : store_(store),
        nodes_(nodes),
        metric_transform_(quantizer.metric_transform()),
        query_(query),
        codes_(quantizer.coarse().make_table(codes.coarse.data())),
        weights_(codes.weights.span()),
        code_query_(prepared.coarse()) {}

  /// Prefetches the data that `compute_distances` reads first for `nodes`. `compute_distances` prefetches the
  /// remaining data itself.
  void prefetch(Ids nodes) const {
    if (codes_.line_count > 0) return prefetch_codes(codes_, nodes);
    for (const Id node : nodes) nodes_.prefetch(node);
  }

  /// Writes the distance to each of `nodes`, and the standard error of that estimate.
  void compute_distances(Ids nodes, float* distances, float* errors) const {
    if (codes_.line_count > 0) {
      simd::vector_kernels().estimate_distances(codes_, code_query_, nodes.data(), nodes.size(), distances,
                                                errors);
      for (std::size_t i = 0; !weights_.empty() && i < nodes.size(); ++i) {
        distances[i] *= weights_[nodes[i]];
        errors[i] *= weights_[nodes[i]];
      }
      return;
    }
    constexpr std::size_t kBatchSize = 256;
    Id rows[kBatchSize];
    for (std::size_t first = 0; first < nodes.size(); first += kBatchSize) {
      const std::size_t count = std::min(kBatchSize, nodes.size() - first);
      for (std::size_t i = 0; i < count; ++i) rows[i] = nodes_.get_first_row(nodes[first + i]);
      store_.score(query_, {rows, count}, VectorStore::Prefetch::kEnabled, distances + first);
    }
    for (float& distance : std::span(distances, nodes.size())) distance = score_to_distance(distance);
    std::fill_n(errors, nodes.size(), 0.0F);
  }

  float score_to_distance(float score) const { return metric_transform_.score_to_distance(query_, score); }
  Metric metric() const { return metric_transform_.metric(); }

 private:
  const VectorStore& store_;
  const NodeMap& nodes_;
  const MetricTransform& metric_transform_;
  const ExactQuery& query_;
  simd::CodeTable codes_;
  std::span<const float> weights_;
  simd::CodeQuery code_query_;
};

}  // namespace corymb::vec
