#include "vector/graph/subclusters.hpp"

#include <vector>

namespace corymb::vec {
namespace {

constexpr std::size_t kTargetSubclusterSize = 192;
constexpr std::size_t kMaxSubclusterSize = 4 * kTargetSubclusterSize;

using Subcluster = Array<Id>;

std::vector<Subcluster> split_list(const Points& points, Ids members) {
  std::vector<Subcluster> subclusters;
  if (members.empty()) return subclusters;
  ExecutionContext serial_context;
  const Panels centroids(train_centroids(
      points, members, (members.size() + kTargetSubclusterSize - 1) / kTargetSubclusterSize, serial_context));
  const Groups groups(get_key_ids(find_nearest_centroids(points, members, centroids, serial_context)),
                      centroids.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    // A cluster that is still too large is split round-robin into equal parts.
    const Ids group_members = groups[group];
    const std::size_t part_count = (group_members.size() + kMaxSubclusterSize - 1) / kMaxSubclusterSize;
    for (std::size_t part = 0; part < part_count; ++part) {
      Subcluster& subcluster = subclusters.emplace_back();
      for (std::size_t i = part; i < group_members.size(); i += part_count)
        subcluster.push_back(members[group_members[i]]);
    }
  }
  return subclusters;
}

}  // namespace

Subclusters::Subclusters(const Points& points, const Groups& lists, ExecutionContext& context) {
  std::vector<std::vector<Subcluster>> subclusters_by_list(lists.size());
  context.for_each(lists.size(), [&](std::size_t list, std::size_t) {
    subclusters_by_list[list] = split_list(points, lists[list]);
  });
  for (const std::vector<Subcluster>& list : subclusters_by_list) {
    for (const Subcluster& subcluster : list) {
      order.insert(order.end(), subcluster.begin(), subcluster.end());
      starts.push_back(static_cast<Id>(order.size()));
    }
  }
  update_centroids(points, order, context);
}

void Subclusters::update_centroids(const Points& points, Ids point_order, ExecutionContext& context) {
  centroids.reshape(size(), points.width());
  context.for_each(size(), [&](std::size_t subcluster, std::size_t) {
    const Ids members = point_order.subspan(starts[subcluster], starts[subcluster + 1] - starts[subcluster]);
    Array<float> mean(points.width(), 0);
    for (const Id point : members)
      points.add_scaled_to(point, 1 / static_cast<float>(members.size()), mean.data());
    centroids.set_point(subcluster, mean.data());
  });
}

Subclusters Subclusters::sample_nodes(std::size_t stride) const {
  Subclusters sample;
  Array<Id> non_empty_subclusters;
  for (Id subcluster = 0; subcluster < size(); ++subcluster) {
    const auto end = static_cast<Id>(round_up(starts[subcluster + 1], stride) / stride);
    if (end == sample.starts.back()) continue;
    sample.starts.push_back(end);
    non_empty_subclusters.push_back(subcluster);
  }
  ExecutionContext serial_context;
  sample.centroids = centroids.gather(non_empty_subclusters, serial_context);
  return sample;
}

}  // namespace corymb::vec
