#include "vector/quantization/kmeans.hpp"

#include <algorithm>
#include <numeric>

#include "vector/store/random.hpp"

namespace corymb::vec {
namespace {

constexpr std::size_t kSamplesPerCentroid = 40;
constexpr std::size_t kInitializationRounds = 16;
constexpr int kIterations = 6;

Id find_argmin(const float* distances, std::size_t count) {
  // Distances are compared as integers so that the compiler vectorizes the loop. A distance that is negative
  // because of rounding counts as zero.
  const auto get_bits = [&](std::size_t index) {
    return std::max(std::bit_cast<std::int32_t>(distances[index]), 0);
  };
  std::int32_t min_bits = INT32_MAX;
  for (std::size_t index = 0; index < count; ++index) min_bits = std::min(min_bits, get_bits(index));
  Id index = 0;
  while (get_bits(index) != min_bits) ++index;
  return index;
}

Points copy_without_weights(const Points& points, Ids ids) {
  ExecutionContext serial_context;
  Points copies = points.gather(ids, serial_context);
  for (std::size_t i = 0; i < ids.size(); ++i) copies.get_factors(i).weight = 1;
  return copies;
}

Points initialize_centroids(const Points& points, Ids sample, std::size_t count, Random& random,
                            ExecutionContext& context) {
  Array<Id> centroid_ids;
  Array<Id> new_centroid_ids(1, sample[random.next_below(sample.size())]);
  Array<float> min_distances(sample.size(), kInfinity);
  Array<Key> draws;
  while (!new_centroid_ids.empty()) {
    centroid_ids.insert(centroid_ids.end(), new_centroid_ids.begin(), new_centroid_ids.end());
    if (centroid_ids.size() == count) break;
    const Array<Key> nearest = find_nearest_centroids(
        points, sample, Panels(copy_without_weights(points, new_centroid_ids)), context);
    draws.clear();
    for (Id i = 0; i < sample.size(); ++i) {
      min_distances[i] = std::min(min_distances[i], get_key_distance(nearest[i]));
      // The smallest keys form a random sample weighted by `min_distances`. A point whose distance is within
      // rounding error of zero is already a centroid, and is skipped.
      const auto draw = static_cast<float>(random.next_double());
      if (min_distances[i] > 1e-6F * points.get_factors(sample[i]).squared_norm)
        draws.push_back(make_key(draw / min_distances[i], sample[i]));
    }
    const std::size_t draw_count =
        std::min({count / kInitializationRounds + 1, count - centroid_ids.size(), draws.size()});
    partition_smallest(draws, draw_count);
    new_centroid_ids = get_key_ids(std::span(draws).first(draw_count));
  }
  return copy_without_weights(points, centroid_ids);
}

}  // namespace

Points train_centroids(const Points& points, Ids ids, std::size_t count, ExecutionContext& context) {
  Random random(ids.size());
  Array<Id> sample = random.sample_sorted(ids.size(), count * kSamplesPerCentroid);
  for (Id& sample_id : sample) sample_id = ids[sample_id];
  Points centroids = initialize_centroids(points, sample, count, random, context);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Groups groups(get_key_ids(find_nearest_centroids(points, sample, Panels(centroids), context)),
                        centroids.size());
    context.for_each_block(groups.size(), 64, [&](std::size_t begin, std::size_t end, std::size_t) {
      Array<float> mean;
      for (std::size_t group = begin; group < end; ++group) {
        const Ids members = groups[group];
        if (members.empty()) continue;
        mean.assign(points.width(), 0);
        for (const Id i : members)
          points.add_scaled_to(sample[i], 1 / static_cast<float>(members.size()), mean.data());
        centroids.set_point(group, mean.data());
      }
    });
  }
  return centroids;
}

Array<Key> find_nearest_centroids(const Points& points, Ids ids, const Panels& centroids,
                                  ExecutionContext& context) {
  Array<Key> nearest(ids.size());
  context.for_each_block(ids.size(), 1024, [&](std::size_t begin, std::size_t end, std::size_t) {
    Array<float> scratch;
    centroids.for_each_distance_row(points, ids.subspan(begin, end - begin), scratch,
                                    [&](std::size_t i, const float* distances) {
                                      const Id centroid = find_argmin(distances, centroids.size());
                                      nearest[begin + i] = make_key(distances[centroid], centroid);
                                    });
  });
  return nearest;
}

Groups::Groups(Ids labels, std::size_t count) : starts(count + 1, 0), members(labels.size()) {
  for (const Id label : labels) ++starts[label];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t i = labels.size(); i-- > 0;) members[--starts[labels[i]]] = static_cast<Id>(i);
}

Array<Id> get_key_ids(std::span<const Key> keys) {
  Array<Id> ids(keys.size());
  std::ranges::transform(keys, ids.begin(), get_key_id);
  return ids;
}

}  // namespace corymb::vec
