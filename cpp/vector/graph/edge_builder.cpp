#include "vector/graph/edge_builder.hpp"

#include <vector>

#include "vector/graph/knn_candidates.hpp"

namespace corymb::vec {
namespace {

/// A candidate is pruned if its squared distance to a selected neighbor, multiplied by this factor, is less
/// than its squared distance to the node.
constexpr float kPruneAlpha = 1.05F;

/// Selects neighbors by the heuristic of HNSW (Malkov and Yashunin, 2018), relaxed by the factor alpha of
/// DiskANN's RobustPrune (Subramanya et al., 2019).
class NeighborPruner {
 public:
  explicit NeighborPruner(const Points& nodes) : nodes_(&nodes) {}

  /// Selects up to `max_count` neighbors from `candidates`, which are sorted by distance from `node`. If
  /// fewer than `min_count` survive pruning, the nearest pruned candidates are added back.
  void select_neighbors(Id node, std::span<const Key> candidates, std::size_t min_count,
                        std::size_t max_count, Array<Id>& neighbors) {
    neighbors.clear();
    remaining_.clear();
    thresholds_.clear();
    for (const Key key : candidates) {
      remaining_.push_back(get_key_id(key));
      thresholds_.push_back(get_key_distance(key) * nodes_->get_factors(node).weight /
                            (nodes_->get_factors(get_key_id(key)).weight * kPruneAlpha));
    }
    while (!remaining_.empty() && neighbors.size() < max_count) {
      neighbors.push_back(remaining_.front());
      if (neighbors.size() < max_count) prune_occluded();
    }
    for (std::size_t i = 0; i < candidates.size() && neighbors.size() < min_count; ++i) {
      if (std::ranges::find(neighbors, get_key_id(candidates[i])) == neighbors.end())
        neighbors.push_back(get_key_id(candidates[i]));
    }
  }

 private:
  /// Removes the first remaining candidate, which was just selected, and every candidate that it occludes
  /// (see `kPruneAlpha`).
  void prune_occluded() {
    const std::span<const float> distances =
        nodes_->compute_distances_to(remaining_.front(), Ids(remaining_).subspan(1), scratch_);
    std::size_t kept_count = 0;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      remaining_[kept_count] = remaining_[i + 1];
      thresholds_[kept_count] = thresholds_[i + 1];
      kept_count += distances[i] < thresholds_[kept_count] ? 0 : 1;
    }
    remaining_.resize(kept_count);
    thresholds_.resize(kept_count);
  }

  const Points* nodes_;
  Array<Id> remaining_;
  Array<float> thresholds_;
  Array<float> scratch_;
};

class AdjacencyTable {
 public:
  AdjacencyTable(std::size_t size, std::size_t degree) : degree_(degree), edges_(size * degree) {}

  std::size_t degree() const { return degree_; }
  std::size_t node_count() const { return edges_.size() / degree_; }
  Array<Id>& edges() { return edges_; }
  std::span<Id> get_neighbors(Id node) { return std::span(edges_).subspan(node * degree_, degree_); }

  void set_neighbors(Id node, Ids neighbors) {
    std::fill(std::ranges::copy(neighbors, get_neighbors(node).begin()).out, get_neighbors(node).end(), node);
  }

 private:
  std::size_t degree_;
  Array<Id> edges_;
};

AdjacencyTable build_forward_edges(const Points& nodes, const Subclusters& subclusters, std::size_t degree,
                                   std::size_t candidate_count, ExecutionContext& context) {
  AdjacencyTable table(nodes.size(), degree);
  std::vector<NeighborPruner> pruners(context.thread_count(), NeighborPruner(nodes));
  std::vector<Array<Id>> neighbors(context.thread_count());
  build_knn_candidates(nodes, subclusters, candidate_count, context,
                       [&](Id node, std::span<const Key> candidates, std::size_t worker) {
                         pruners[worker].select_neighbors(node, candidates, degree / 2, degree,
                                                          neighbors[worker]);
                         table.set_neighbors(node, neighbors[worker]);
                       });
  return table;
}

/// Merges each node's forward edges with the reverses of its incoming edges. If a node then has more edges
/// than the degree, it keeps the edges with the lowest rank in their source's adjacency list, as in CAGRA
/// (Ootomo et al., 2024). This needs no distance computations, and preserves edges to outliers.
AdjacencyTable add_reverse_edges(AdjacencyTable& forward, ExecutionContext& context) {
  const auto degree = static_cast<Id>(forward.degree());
  const Groups incoming(forward.edges(), forward.node_count());
  AdjacencyTable table(forward.node_count(), degree);
  context.for_each_block(forward.node_count(), 1024, [&](std::size_t begin, std::size_t end, std::size_t) {
    Array<Id> neighbors;
    Array<Key> ranked_edges;
    for (auto node = static_cast<Id>(begin); node < end; ++node) {
      ranked_edges.clear();
      const auto add_candidate = [&](Id neighbor, float rank) {
        if (neighbor != node) ranked_edges.push_back(make_key(rank, neighbor));
      };
      for (Id rank = 0; rank < degree; ++rank)
        add_candidate(forward.get_neighbors(node)[rank], static_cast<float>(rank));
      for (const Id edge : incoming[node])
        add_candidate(edge / degree, static_cast<float>(edge % degree) + 0.5F);
      sort_keys(ranked_edges);
      neighbors.clear();
      for (const Key key : ranked_edges) {
        if (neighbors.size() < degree && std::ranges::count(neighbors, get_key_id(key)) == 0)
          neighbors.push_back(get_key_id(key));
      }
      table.set_neighbors(node, neighbors);
    }
  });
  return table;
}

/// Makes every node reachable from node 0. It builds a breadth-first spanning tree, and adds an edge from the
/// tree to each node outside it. A new edge replaces only a non-tree edge, so reachable nodes stay reachable.
void connect_unreachable_nodes(AdjacencyTable& table) {
  constexpr Id kUnreached = ~Id{0};
  Array<Id> parents(table.node_count(), kUnreached);
  Array<Id> reached;
  const auto extend_tree = [&](Id root, Id parent) {
    parents[root] = parent;
    reached.push_back(root);
    for (std::size_t next = reached.size() - 1; next < reached.size(); ++next) {
      for (const Id neighbor : table.get_neighbors(reached[next])) {
        if (parents[neighbor] != kUnreached) continue;
        parents[neighbor] = reached[next];
        reached.push_back(neighbor);
      }
    }
  };
  const auto attach_node = [&](Id parent, Id node) {
    if (parents[parent] == kUnreached) return false;
    const std::span<Id> neighbors = table.get_neighbors(parent);
    const auto replaceable_edge = std::find_if(neighbors.rbegin(), neighbors.rend(), [&](Id neighbor) {
      return neighbor == parent || parents[neighbor] != parent;
    });
    if (replaceable_edge == neighbors.rend()) return false;
    *replaceable_edge = node;
    extend_tree(node, parent);
    return true;
  };
  extend_tree(0, 0);
  for (Id node = 0; node < table.node_count(); ++node) {
    if (parents[node] != kUnreached) continue;
    // The most recently reached node is a leaf of the tree, so it always has a replaceable edge.
    if (std::ranges::none_of(table.get_neighbors(node),
                             [&](Id candidate) { return attach_node(candidate, node); }))
      attach_node(reached.back(), node);
  }
}

}  // namespace

Array<Id> build_edges(const Points& nodes, const Subclusters& subclusters, std::size_t degree,
                      std::size_t candidate_count, ExecutionContext& context) {
  AdjacencyTable forward = build_forward_edges(nodes, subclusters, degree, candidate_count, context);
  AdjacencyTable table = add_reverse_edges(forward, context);
  connect_unreachable_nodes(table);
  return std::move(table.edges());
}

}  // namespace corymb::vec
