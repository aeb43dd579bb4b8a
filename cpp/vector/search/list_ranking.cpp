#include "vector/search/list_ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace corymb::vec {
namespace {

/// Returns the smallest of `distances`, or 0 if that is negative. They are compared as integers so that the
/// compiler vectorizes the loop.
float find_min_distance(std::span<const float> distances) {
  std::int32_t min_bits = INT32_MAX;
  for (const float distance : distances) min_bits = std::min(min_bits, std::bit_cast<std::int32_t>(distance));
  return std::bit_cast<float>(std::max(min_bits, 0));
}

const ListStatistics& get_list_statistics(const SegmentQuery& search) {
  return search.index.list_statistics->get(
      [&] { return ListStatistics(*search.request.store, search.index.nodes, search.index.quantizer); });
}

}  // namespace

ListRanking::ListRanking(const SegmentQuery& search, std::span<const float> node_counts, Buffers& buffers)
    : search_(search),
      statistics_(get_list_statistics(search)),
      buffers_(buffers),
      list_count_(search.index.nodes.list_count()) {
  const std::size_t padded_count = get_padded_width(list_count_);
  if (node_counts.empty()) node_counts = statistics_.node_counts;
  buffers.node_counts.assign(node_counts.begin(), node_counts.end());
  buffers.node_counts.resize(padded_count, 0);
  buffers.required_deviations.assign(padded_count, kInfinity);
  buffers.probed_lists.clear();
  total_node_count_ = std::reduce(node_counts.begin(), node_counts.end());

  float* __restrict means = ensure_scratch_size(buffers.mean_distances, list_count_);
  float* __restrict inverse_spreads = ensure_scratch_size(buffers.inverse_spreads, list_count_);
  const float* centroid_distances = search.prepared.centroid_distances().data();
  const float* squared_radii = statistics_.squared_radii.data();
  for (std::size_t list = 0; list < list_count_; ++list) {
    const float distance = std::abs(centroid_distances[list]);
    means[list] = distance + squared_radii[list];
    // The second term is the variation of |r|^2.
    inverse_spreads[list] =
        approximate_inverse_sqrt(squared_radii[list] * (4 * distance + 2 * squared_radii[list]));
  }
  // Every list has a node within its mean distance.
  float min_mean = kInfinity;
  for (std::size_t list = 0; list < list_count_; ++list)
    min_mean = std::min(min_mean,
                        node_counts[list] > 0 ? means[list] / statistics_.inverse_weights[list] : kInfinity);
  update_threshold(std::min(min_mean, search.get_threshold()));
}

void ListRanking::update_threshold(float threshold) {
  if (threshold < kInfinity) threshold_ = threshold;
  const float distance = threshold_;
  float* __restrict deviations = buffers_.required_deviations.data();
  const float* means = buffers_.mean_distances.data();
  const float* inverse_spreads = buffers_.inverse_spreads.data();
  const float* inverse_weights = statistics_.inverse_weights.data();
  const float* node_counts = buffers_.node_counts.data();
  for (std::size_t list = 0; list < list_count_; ++list) {
    const float deviation = (means[list] - distance * inverse_weights[list]) * inverse_spreads[list];
    deviations[list] = deviation + (node_counts[list] == 0 ? kInfinity : 0);
  }
}

std::span<const Key> ListRanking::take_best_lists(std::size_t count) {
  buffers_.reservoir.reset(count);
  buffers_.reservoir.collect(buffers_.required_deviations.data(), get_id_range(list_count_));
  const std::span<const Key> lists = buffers_.reservoir.sort_results();
  for (const Key key : lists) {
    taken_node_count_ += std::exchange(buffers_.node_counts[get_key_id(key)], 0);
    buffers_.required_deviations[get_key_id(key)] = kInfinity;
  }
  taken_list_count_ += lists.size();
  return lists;
}

void ListRanking::add_probed_list(Id list, std::span<const float> distances) {
  if (distances.empty()) return;
  const float distance = find_min_distance(distances);
  buffers_.probed_lists.push_back(
      {distance, (buffers_.mean_distances[list] - distance * statistics_.inverse_weights[list]) *
                     buffers_.inverse_spreads[list]});
}

SearchFeatures ListRanking::compute_features(float hit_count) {
  const auto probed_count = static_cast<float>(probed_list_count());
  float sum = 0;
  float squared_sum = 0;
  float max_deviation = 0;
  float hit_list_count = 0;
  // A list's recency is the fraction of the probed lists up to it. Recent hits suggest that more remain.
  float recency = 0;
  float recency_sum = 0;
  float last_hit_recency = 0;
  for (const ProbedList& list : buffers_.probed_lists) {
    sum += list.deviation;
    squared_sum += list.deviation * list.deviation;
    max_deviation = std::max(max_deviation, list.deviation);
    recency += 1 / probed_count;
    if (list.min_distance > threshold_) continue;
    hit_list_count += 1;
    recency_sum += recency * recency * recency;
    last_hit_recency = recency;
  }
  hit_list_count = std::max(hit_list_count, 1.0F);
  const float mean = sum / probed_count;
  // The added terms keep the estimate from a few similar lists above zero.
  const float standard_deviation =
      std::sqrt((std::fdim(squared_sum, sum * mean) + 0.01F * mean * mean + 1e-6F) / (probed_count - 1));

  // A remaining list whose required deviation has the z-score z holds a hit with a probability of roughly
  // 4^-z or 8^-z.
  const std::size_t padded_count = buffers_.node_counts.size();
  float* __restrict tails = ensure_scratch_size(buffers_.tails, padded_count);
  float* __restrict weighted_tails = ensure_scratch_size(buffers_.weighted_tails, padded_count);
  const float* deviations = buffers_.required_deviations.data();
  const float* node_counts = buffers_.node_counts.data();
  const float inverse = 1 / standard_deviation;
  for (std::size_t list = 0; list < padded_count; ++list) {
    constexpr std::int32_t kMaxZScoreBits = std::bit_cast<std::int32_t>(30.0F);
    const auto z_score = std::bit_cast<float>(
        std::clamp(std::bit_cast<std::int32_t>((deviations[list] - mean) * inverse), 0, kMaxZScoreBits));
    tails[list] = approximate_exp2(-z_score);
    weighted_tails[list] = node_counts[list] * tails[list] * tails[list];
  }
  const float tail_unit = hit_list_count * taken_node_count_ / static_cast<float>(taken_list_count_);
  const float light_tail_sum = compute_dot_product(weighted_tails, tails, padded_count);
  const float heavy_tail_sum = std::reduce(weighted_tails, weighted_tails + padded_count);
  const float next_deviation = find_min_distance(buffers_.required_deviations);
  const float taken_fraction = taken_node_count_ / total_node_count_;
  const float centroid_distance = find_min_distance(search_.prepared.centroid_distances());
  return {hit_count,
          hit_list_count,
          probed_count,
          probed_count / static_cast<float>(taken_list_count_),
          taken_fraction,
          std::fdim(1.0F, taken_fraction) + 0.002F,
          (recency_sum + 0.005F) / hit_list_count,
          last_hit_recency + 0.1F,
          light_tail_sum / tail_unit + 1e-5F,
          heavy_tail_sum / tail_unit + 1e-5F,
          std::clamp((next_deviation - mean) * inverse, -2.0F, 12.0F) + 3,
          std::clamp((next_deviation - max_deviation) * inverse, -5.0F, 10.0F) + 6,
          std::min(next_deviation, 1.5F) + 0.1F,
          std::clamp(mean, 0.0F, 1.2F) + 0.1F,
          std::clamp(standard_deviation, 0.003F, 1.0F),
          std::clamp(centroid_distance / (threshold_ + 1e-20F), 0.25F, 16.0F)};
}

}  // namespace corymb::vec
