#include "vector/graph/bucket_queue.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace corymb::vec {

void BucketQueue::clear() {
  if (min_bucket_ <= max_bucket_) {
    std::fill(&heads_[min_bucket_], &heads_[max_bucket_] + 1, 0);
    std::fill(&occupancy_[min_bucket_], &occupancy_[max_bucket_] + 1, 0);
  }
  min_bucket_ = kBucketCount;
  max_bucket_ = -1;
  pushed_count_ = 0;
}

void BucketQueue::push(std::span<const float> distances) {
  // A negative estimate is no larger in magnitude than its error, so its sign does not matter.
  const auto get_prefix = [](float distance) {
    return (std::bit_cast<std::int32_t>(distance) & INT32_MAX) >> kMantissaShift;
  };
  if (distances.empty()) return;
  if (pushed_count_ == 0) {
    std::int64_t prefix_sum = 0;
    for (const float distance : distances)
      prefix_sum += get_prefix(std::max(std::abs(distance), kMinReferenceDistance));
    bucket_offset_ = static_cast<int>(prefix_sum / std::ssize(distances)) - kBucketCount / 2;
  }
  if (links_.size() < pushed_count_ + distances.size()) links_.resize(2 * (pushed_count_ + distances.size()));

  // Each link first holds its node's bucket, which lets the compiler vectorize this loop.
  Id* const links = links_.data();
  const auto first_index = static_cast<Id>(pushed_count_);
  const int offset = bucket_offset_;
  auto min_bucket = static_cast<std::int16_t>(min_bucket_);
  auto max_bucket = static_cast<std::int16_t>(max_bucket_);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const auto bucket =
        static_cast<std::int16_t>(std::min(std::max(get_prefix(distances[i]) - offset, 0), kBucketCount - 1));
    links[first_index + i] = bucket;
    min_bucket = std::min(min_bucket, bucket);
    max_bucket = std::max(max_bucket, bucket);
  }
  min_bucket_ = min_bucket;
  max_bucket_ = max_bucket;
  pushed_count_ += distances.size();
  Id* const heads = heads_.data();
  std::uint8_t* const occupancy = occupancy_.data();
  for (Id index = first_index, end = static_cast<Id>(pushed_count_); index < end; ++index) {
    const Id bucket = links[index];
    links[index] = heads[bucket];
    heads[bucket] = index + 1;
    occupancy[bucket] = 1;
  }
}

std::span<Id> BucketQueue::pop(std::span<Id> out) {
  static_assert(std::endian::native == std::endian::little);
  std::size_t count = 0;
  int bucket = min_bucket_;
  while (count < out.size() && bucket <= max_bucket_) {
    const auto flags = load_unaligned<std::uint64_t>(&occupancy_[bucket]);
    bucket += std::countr_zero(flags) / 8;
    if (flags == 0 || bucket > max_bucket_) continue;
    const Id index = heads_[bucket] - 1;
    out[count++] = index;
    heads_[bucket] = links_[index];
    occupancy_[bucket] = links_[index] == 0 ? 0 : 1;
  }
  min_bucket_ = std::min(bucket, kBucketCount);
  return out.first(count);
}

}  // namespace corymb::vec
