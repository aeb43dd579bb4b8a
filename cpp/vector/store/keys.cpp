#include "vector/store/keys.hpp"

#include <algorithm>
#include <numeric>

namespace corymb::vec {
namespace {

constexpr std::size_t kMaxSmallSortSize = 48;
/// Candidates are filtered in batches of this size, so that the threshold tightens early in the stream.
constexpr std::size_t kCollectBatchSize = 128;

/// Partitions three or more keys around a median-of-three pivot without branches. Returns the pivot's index.
std::size_t partition_around_pivot(std::span<Key> keys) {
  Key& first = keys.front();
  Key& middle = keys[keys.size() / 2];
  Key& last = keys.back();
  const Key low = std::min({first, middle, last});
  const Key high = std::max({first, middle, last});
  const Key pivot = first ^ middle ^ last ^ low ^ high;
  first = low;
  middle = high;
  std::size_t smaller_count = 0;
  for (Key& slot : keys.first(keys.size() - 1)) {
    const Key key = slot;
    slot = keys[smaller_count];
    keys[smaller_count] = key;
    smaller_count += key < pivot ? 1 : 0;
  }
  last = keys[smaller_count];
  keys[smaller_count] = pivot;
  return smaller_count;
}

void sort_small(std::span<Key> keys) {
  Key copy[kMaxSmallSortSize + simd::kPanelSize];
  Key sorted[kMaxSmallSortSize + simd::kPanelSize];
  std::ranges::copy(keys, copy);
  simd::vector_kernels().sort_small(copy, keys.size(), sorted);
  std::copy_n(sorted, keys.size(), keys.begin());
}

}  // namespace

Array<Id> make_id_range(std::size_t count) {
  Array<Id> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

Ids get_id_range(std::size_t count) {
  thread_local Array<Id> ids;
  if (ids.size() < count) ids = make_id_range(std::bit_ceil(count));
  return Ids(ids).first(count);
}

Array<Id> list_member_ids(const DocSet& set) {
  Array<Id> ids(set.count() + simd::kPanelSize);
  ids.resize(simd::vector_kernels().list_set_bits(set.words().data(), set.words().size(), ids.data()));
  return ids;
}

bool are_all_below(Ids ids, std::size_t bound) {
  Id out_of_range = 0;
  for (const Id id : ids) out_of_range |= id >= static_cast<Id>(bound) ? 1 : 0;
  return out_of_range == 0;
}

void partition_smallest(std::span<Key> keys, std::size_t count) {
  if (count == 0) return;
  std::size_t target_index = std::min(count, keys.size()) - 1;
  while (keys.size() > kMaxSmallSortSize / 3) {
    const std::size_t pivot = partition_around_pivot(keys);
    if (pivot == target_index) return;
    keys = pivot > target_index ? keys.first(pivot) : keys.subspan(pivot + 1);
    if (pivot < target_index) target_index -= pivot + 1;
  }
  sort_small(keys);
}

void sort_keys(std::span<Key> keys) {
  while (keys.size() > kMaxSmallSortSize) {
    const std::size_t pivot = partition_around_pivot(keys);
    const bool left_is_shorter = 2 * pivot < keys.size();
    sort_keys(left_is_shorter ? keys.first(pivot) : keys.subspan(pivot + 1));
    keys = left_is_shorter ? keys.subspan(pivot + 1) : keys.first(pivot);
  }
  sort_small(keys);
}

void ReservoirTopN::reset(std::size_t capacity, float threshold) {
  ensure_scratch_size(keys_, 2 * capacity + kCollectBatchSize);
  size_ = 0;
  capacity_ = capacity;
  threshold_ = threshold;
}

void ReservoirTopN::collect(const float* distances, Ids ids) {
  const auto select_below = simd::vector_kernels().select_below;
  for (std::size_t offset = 0; offset < ids.size(); offset += kCollectBatchSize) {
    size_ += select_below(distances + offset, &ids[offset], std::min(kCollectBatchSize, ids.size() - offset),
                          threshold_, &keys_[size_]);
    if (size_ >= 2 * capacity_) shrink_to_capacity();
  }
}

std::span<Key> ReservoirTopN::get_results() {
  if (size_ > capacity_) shrink_to_capacity();
  return {keys_.data(), size_};
}

std::span<Key> ReservoirTopN::sort_results() {
  const std::span<Key> results = get_results();
  sort_keys(results);
  return results;
}

void ReservoirTopN::shrink_to_capacity() {
  partition_smallest({keys_.data(), size_}, capacity_);
  size_ = capacity_;
  threshold_ = get_key_distance(keys_[size_ - 1]);
}

}  // namespace corymb::vec
