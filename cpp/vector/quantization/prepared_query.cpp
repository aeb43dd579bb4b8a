#include "vector/quantization/prepared_query.hpp"

#include <bit>

namespace corymb::vec {

void PreparedQuery::set_centroid_distances(std::span<const float> distances) {
  list_count_ = distances.size();
  centroid_distances_.resize(std::bit_ceil(std::max(list_count_, simd::kPanelSize)));
  // A corrupt file can produce NaN, which the partial sort and the full sort would order differently.
  const auto replace_nan = [](float distance) { return distance < kInfinity ? distance : kInfinity; };
  std::fill(std::ranges::transform(distances, centroid_distances_.begin(), replace_nan).out,
            centroid_distances_.end(), kInfinity);
  sorted_list_count_ = 0;
}

// Sorts at least the `rank` + 1 nearest lists. To avoid a full sort, it splits the lists into groups, takes
// the median of the group minima as a threshold, and sorts only the lists whose distance is below the
// threshold. The number of those lists is slightly more than half of the group count.
void PreparedQuery::sort_lists(std::size_t rank) {
  thread_local Array<float> group_minima;
  Key* lists = ensure_scratch_size(lists_, centroid_distances_.size());
  const std::size_t group_count = std::bit_ceil(std::max<std::size_t>(4 * rank, 32));
  sorted_list_count_ = 0;
  if (group_count < list_count_) {
    group_minima.assign(group_count, kInfinity);
    for (std::size_t first = 0; first < list_count_; first += group_count) {
      for (std::size_t i = 0; i < group_count; ++i)
        group_minima[i] = std::min(group_minima[i], centroid_distances_[first + i]);
    }
    for (Id i = 0; i < group_count; ++i) lists[i] = make_key(group_minima[i], i);
    partition_smallest({lists, group_count}, group_count / 2);
    sorted_list_count_ =
        simd::vector_kernels().select_below(centroid_distances_.data(), get_id_range(list_count_).data(),
                                            list_count_, get_key_distance(lists[group_count / 2 - 1]), lists);
  }
  if (sorted_list_count_ <= rank) {
    for (Id list = 0; list < list_count_; ++list) lists[list] = make_key(centroid_distances_[list], list);
    sorted_list_count_ = list_count_;
  }
  sort_keys({lists, sorted_list_count_});
}

}  // namespace corymb::vec
