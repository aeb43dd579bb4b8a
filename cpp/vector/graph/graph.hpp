#pragma once

#include <cstddef>
#include <vector>

#include "runtime/execution_context.hpp"
#include "vector/graph/subclusters.hpp"
#include "vector/store/options.hpp"

namespace corymb::vec {

/// A hierarchy of proximity graphs over the nodes of an index, as in HNSW (Malkov and Yashunin, 2018). Layer
/// 0 has every node, and each layer above it has every 16th node of the layer below. In each layer, every
/// node is reachable from node 0.
///
/// HNSW draws the members of a layer at random. Here, nodes are numbered by cluster, so a fixed stride gives
/// a stratified sample, and a shift converts a node's ID to its position in a layer. The top layer is the
/// highest one with at least as many nodes as there are inverted lists. The lists' centroids take the role of
/// the layers above it.
class Graph {
 public:
  /// Layer `level` has the nodes whose IDs are multiples of 2^(`level` * `kLevelShift`).
  static constexpr std::size_t kLevelShift = 4;

  class Layer {
   public:
    Layer(std::size_t level, std::size_t node_count, MaybeOwnedArray<Id> edges);

    std::size_t degree() const { return degree_; }
    const MaybeOwnedArray<Id>& edges() const { return edges_; }

    /// Returns the adjacency list of `node`, which has `degree()` IDs. Unused slots hold `node` itself. A
    /// node that is not in the layer gets the list of the preceding node that is.
    Ids get_neighbors(Id node) const { return {edges_.data() + (node >> shift_) * degree_, degree_}; }
    void prefetch(Id node) const { prefetch_bytes(get_neighbors(node).data(), degree_ * sizeof(Id)); }

   private:
    std::size_t shift_;
    std::size_t degree_;
    MaybeOwnedArray<Id> edges_;
  };

  /// Returns whether the edges of `node_count` nodes can be indexed with 32-bit integers, as the build does.
  static bool can_build(std::size_t node_count, const VectorOptions& options) {
    return node_count * 2 * options.m <= UINT32_MAX;
  }

  /// Returns the top level of a full hierarchy over `node_count` nodes in `list_count` inverted lists.
  static std::size_t compute_top_level(std::size_t node_count, std::size_t list_count);

  /// `nodes` must be in the order of `subclusters.order`. Only the method `hnsw` gets upper layers.
  Graph(const Points& nodes, const Subclusters& subclusters, std::size_t list_count,
        const VectorOptions& options, ExecutionContext& context);
  Graph(const SectionReader& in, std::size_t node_count, std::size_t list_count);
  void write(const SectionWriter& out) const;

  std::size_t size() const { return size_; }
  /// The layers, starting with layer 0.
  std::span<const Layer> layers() const { return layers_; }

 private:
  std::size_t size_;
  std::vector<Layer> layers_;
};

}  // namespace corymb::vec
