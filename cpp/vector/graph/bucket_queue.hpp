#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "vector/store/keys.hpp"

namespace corymb::vec {

/// The unexpanded nodes of a graph search, in a bucket queue (Dial, 1969) with constant-time insertion. It
/// identifies a node by its index in visit order. Each bucket covers 0.3% of squared distance, which is far
/// below the error of an estimate, and the order within a bucket is arbitrary.
class BucketQueue {
 public:
  void clear();

  /// Inserts one node for each of `distances`, with the next indexes. The first call sets the range of
  /// distances that the buckets distinguish: a factor of 65,536 on each side of its geometric mean.
  void push(std::span<const float> distances);

  /// Removes up to `out.size()` of the nearest nodes, and returns their indexes in `out`.
  std::span<Id> pop(std::span<Id> out);

  /// The number of nodes that were inserted since `clear`.
  std::size_t pushed_count() const { return pushed_count_; }

 private:
  /// The bucket of a distance is determined by its exponent and its 8 leading mantissa bits.
  static constexpr int kMantissaShift = 15;
  static constexpr int kBucketsPerOctave = 256;
  static constexpr int kBucketCount = 32 * kBucketsPerOctave;
  /// Smaller distances are rounding errors, which must not dominate the geometric mean.
  static constexpr float kMinReferenceDistance = 1e-9F;

  /// Each bucket is a linked list. A link is an index plus 1, or 0 at the end of the list.
  Array<Id> heads_ = Array<Id>(kBucketCount, 0);
  Array<Id> links_;
  /// 1 for each non-empty bucket, so that `pop` can test eight buckets at once.
  Array<std::uint8_t> occupancy_ = Array<std::uint8_t>(kBucketCount, 0);
  std::size_t pushed_count_ = 0;
  int bucket_offset_ = 0;
  /// All non-empty buckets are in this inclusive range.
  int min_bucket_ = kBucketCount;
  int max_bucket_ = -1;
};

}  // namespace corymb::vec
