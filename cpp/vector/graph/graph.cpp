#include "vector/graph/graph.hpp"

#include <string>

#include "vector/graph/edge_builder.hpp"
#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

std::size_t count_layer_nodes(std::size_t node_count, std::size_t level) {
  return ((node_count - 1) >> (level * Graph::kLevelShift)) + 1;
}

std::string get_layer_section_name(std::size_t level) {
  return std::string(section_names::kEdges) + (level == 0 ? "" : std::to_string(level));
}

Array<Id> build_upper_edges(const Points& nodes, const Subclusters& subclusters, std::size_t level,
                            const VectorOptions& options, ExecutionContext& context) {
  const Id stride = Id{1} << (level * Graph::kLevelShift);
  Array<Id> members = make_id_range(count_layer_nodes(nodes.size(), level));
  for (Id& member : members) member *= stride;
  Array<Id> edges = build_edges(nodes.gather(members, context), subclusters.sample_nodes(stride), options.m,
                                std::max(options.m, options.ef_construction / 2), context);
  for (Id& neighbor : edges) neighbor *= stride;
  return edges;
}

}  // namespace

Graph::Layer::Layer(std::size_t level, std::size_t node_count, MaybeOwnedArray<Id> edges)
    : shift_(level * kLevelShift),
      degree_(edges.size() / count_layer_nodes(node_count, level)),
      edges_(std::move(edges)) {}

std::size_t Graph::compute_top_level(std::size_t node_count, std::size_t list_count) {
  std::size_t level = 1;
  while (node_count >> ((level + 1) * kLevelShift) >= list_count) ++level;
  return level;
}

Graph::Graph(const Points& nodes, const Subclusters& subclusters, std::size_t list_count,
             const VectorOptions& options, ExecutionContext& context)
    : size_(nodes.size()) {
  layers_.emplace_back(
      0, size_,
      MaybeOwnedArray(build_edges(nodes, subclusters, 2 * options.m, options.ef_construction, context)));
  if (options.method != Method::kHnsw) return;
  for (std::size_t level = 1; level <= compute_top_level(size_, list_count); ++level)
    layers_.emplace_back(level, size_,
                         MaybeOwnedArray(build_upper_edges(nodes, subclusters, level, options, context)));
}

Graph::Graph(const SectionReader& in, std::size_t node_count, std::size_t list_count) : size_(node_count) {
  for (std::size_t level = 0;
       level <= compute_top_level(size_, list_count) && in.has(get_layer_section_name(level)); ++level) {
    const Ids edges = in.read_array<Id>(get_layer_section_name(level));
    const std::size_t degree = layers_.emplace_back(level, size_, MaybeOwnedArray(edges)).degree();
    check_integrity(degree > 0 && degree <= 2 * kMaxM &&
                        edges.size() == degree * count_layer_nodes(size_, level) &&
                        (!in.needs_validation() || are_all_below(edges, size_)),
                    "edges of a vector graph");
  }
}

void Graph::write(const SectionWriter& out) const {
  for (std::size_t level = 0; level < layers_.size(); ++level)
    layers_[level].edges().write(out, get_layer_section_name(level));
}

}  // namespace corymb::vec
