#pragma once

#include <memory>
#include <optional>

#include "runtime/lazy.hpp"
#include "vector/graph/graph.hpp"
#include "vector/graph/vantage_point_tree.hpp"
#include "vector/quantization/quantizer.hpp"
#include "vector/search/list_statistics.hpp"
#include "vector/search/stopping_rule.hpp"
#include "vector/store/node_map.hpp"

namespace corymb::vec {

/// The approximate nearest-neighbor (ANN) index of a VectorStore. All methods share its parts: `ivf` probes
/// the inverted lists, `hnsw` descends the graph's layers from nodes of the nearest lists, and `ngt` has no
/// upper layers, but also takes entry points from a leaf of the vantage-point tree.
struct AnnIndex {
  /// Builds an index, or returns nullopt if `store` should be searched by an exact scan. A store that is much
  /// smaller than that of `reference_index` (which may be null) reuses the quantizer of `reference_index` if
  /// the distortion is low enough. The new index then needs no training and no graph, and the two segments
  /// share each PreparedQuery.
  static std::optional<AnnIndex> build(const VectorStore& store, const VectorOptions& options,
                                       const AnnIndex* reference_index, ExecutionContext& context);
  static std::optional<AnnIndex> read(const SectionReader& in, const VectorStore& store);
  void write(const SectionWriter& out) const;

  Quantizer quantizer;
  NodeMap nodes;
  Codes codes;
  StoppingCalibration calibration = {};
  std::optional<Graph> graph = std::nullopt;
  std::optional<VantagePointTree> tree = std::nullopt;
  /// Computed by the first probe. It is a pointer so that the index is movable.
  std::unique_ptr<Lazy<ListStatistics>> list_statistics = std::make_unique<Lazy<ListStatistics>>();
};

}  // namespace corymb::vec
