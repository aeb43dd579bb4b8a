#include "vector/graph/vantage_point_tree.hpp"

#include <bit>
#include <cmath>

#include "vector/store/random.hpp"
#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

constexpr std::size_t kLeafSize = 64;

/// Partitions `members` so that the half nearer to `vantage_point` comes first. Returns the median squared
/// distance.
float split_at_median(const Points& nodes, std::span<Id> members, Id vantage_point, Metric metric) {
  Array<float> scratch;
  const std::span<const float> distances = nodes.compute_distances_to(vantage_point, members, scratch);
  Array<Key> keys(members.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = make_key(distances[i] * nodes.get_factors(members[i]).weight, members[i]);
  partition_smallest(keys, keys.size() / 2);
  std::ranges::transform(keys, members.begin(), get_key_id);
  const float radius = std::max(get_key_distance(keys[keys.size() / 2 - 1]), 0.0F);
  if (metric != Metric::kPoincare) return radius;
  const float hyperbolic_distance = 2 * std::asinh(std::sqrt(radius));
  return hyperbolic_distance * hyperbolic_distance;
}

}  // namespace

VantagePointTree::VantagePointTree(const Points& nodes, Metric metric, ExecutionContext& context) {
  const std::size_t leaf_count = std::bit_floor(std::max<std::size_t>(1, nodes.size() / kLeafSize));
  Array<Id> order = make_id_range(nodes.size());
  const auto get_partition = [&](std::size_t index, std::size_t partition_count) {
    const std::size_t begin = index * order.size() / partition_count;
    return std::span(order).subspan(begin, (index + 1) * order.size() / partition_count - begin);
  };
  Array<Id> vantage_points(leaf_count - 1);
  Array<float> radii(leaf_count - 1);
  for (std::size_t partition_count = 1; partition_count < leaf_count; partition_count *= 2) {
    context.for_each(partition_count, [&](std::size_t index, std::size_t) {
      const std::size_t tree_node = partition_count - 1 + index;
      const std::span<Id> members = get_partition(index, partition_count);
      vantage_points[tree_node] = members[Random(tree_node).next_below(members.size())];
      radii[tree_node] = split_at_median(nodes, members, vantage_points[tree_node], metric);
    });
  }
  Array<Id> entry_points;
  for (std::size_t leaf = 0; leaf < leaf_count; ++leaf) {
    const Ids members = get_partition(leaf, leaf_count);
    for (const Id i : Random(leaf).sample_sorted(members.size(), kEntryPointsPerLeaf))
      entry_points.push_back(members[i]);
  }
  vantage_points_ = MaybeOwnedArray(std::move(vantage_points));
  radii_ = MaybeOwnedArray(std::move(radii));
  entry_points_ = MaybeOwnedArray(std::move(entry_points));
}

VantagePointTree::VantagePointTree(const SectionReader& in, std::size_t node_count)
    : vantage_points_(in.read_array<Id>(section_names::kVantagePoints)),
      radii_(in.read_array<float>(section_names::kRadii, vantage_points_.size())),
      entry_points_(in.read_array<Id>(section_names::kLeafEntryPoints,
                                      (vantage_points_.size() + 1) * kEntryPointsPerLeaf)) {
  check_integrity(
      are_all_below(vantage_points_.span(), node_count) && are_all_below(entry_points_.span(), node_count),
      "vantage-point tree");
}

void VantagePointTree::write(const SectionWriter& out) const {
  vantage_points_.write(out, section_names::kVantagePoints);
  radii_.write(out, section_names::kRadii);
  entry_points_.write(out, section_names::kLeafEntryPoints);
}

Ids VantagePointTree::find_entry_points(const DistanceComputer& distance_computer) const {
  Id vantage_point[1 + DistanceComputer::kPadding] = {};
  float distance[1 + DistanceComputer::kPadding];
  float error[1 + DistanceComputer::kPadding];
  std::size_t tree_node = 0;
  while (tree_node < vantage_points_.size()) {
    vantage_point[0] = vantage_points_[tree_node];
    distance_computer.compute_distances({vantage_point, 1}, distance, error);
    const float radius = distance_computer.metric() == Metric::kPoincare
                             ? distance_computer.score_to_distance(-std::sqrt(radii_[tree_node]))
                             : radii_[tree_node];
    tree_node = 2 * tree_node + (distance[0] <= radius ? 1 : 2);
  }
  return entry_points_.span().subspan((tree_node - vantage_points_.size()) * kEntryPointsPerLeaf,
                                      kEntryPointsPerLeaf);
}

}  // namespace corymb::vec
