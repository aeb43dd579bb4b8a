#pragma once

#include <cstddef>

#include "vector/search/reranker.hpp"

namespace corymb::vec {

/// Returns a low estimate of the cost of a graph search for the `k` nearest nodes. Costs are in units of one
/// scanned code.
float predict_graph_search_cost(float k);

/// Searches the graph of `search.index`, and passes the visited nodes to `reranker`. If `ef` is 0, the search
/// stops when its predicted miss rate reaches that of the request. Otherwise it stops when the `ef` nearest
/// nodes have been expanded, or proportionally more under a filter.
///
/// Returns false if the search gave up, because it would cost more than `max_cost` or found too few hits. The
/// caller must then scan.
///
/// The order in which nodes are visited does not depend on the requested miss rate, so a search for a higher
/// recall visits a superset of the nodes.
bool search_graph(const SegmentQuery& search, std::size_t ef, float max_cost, Reranker& reranker);

}  // namespace corymb::vec
