#pragma once

#include <cstddef>

#include "runtime/execution_context.hpp"
#include "vector/graph/subclusters.hpp"

namespace corymb::vec {

/// Returns one layer's adjacency lists, `degree` IDs per node. A node with fewer neighbors pads its list with
/// its own ID. Every node is reachable from node 0. `nodes` must be in the order of `subclusters.order`.
///
/// The build prunes each node's `candidate_count` approximate nearest neighbors to between half of `degree`
/// and `degree`, adds reverse edges, and then connects any unreachable nodes.
Array<Id> build_edges(const Points& nodes, const Subclusters& subclusters, std::size_t degree,
                      std::size_t candidate_count, ExecutionContext& context);

}  // namespace corymb::vec
