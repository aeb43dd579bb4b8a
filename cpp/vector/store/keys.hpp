#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "memory/array.hpp"
#include "memory/doc_set.hpp"
#include "simd/vector_kernels.hpp"

namespace corymb::vec {

/// A candidate's distance and ID packed into one integer. Integer comparison breaks ties by the lower ID, and
/// is a total order even if a distance is NaN.
using simd::Key;

/// The index of a row, node, inverted list or subcluster.
using Id = std::uint32_t;
using Ids = std::span<const Id>;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Converts the bits of a float to an integer with the same sort order. The conversion is its own inverse.
inline std::int32_t flip_negative_bits(std::int32_t bits) { return bits ^ (bits >> 31 & INT32_MAX); }

inline Key make_key(float distance, Id id) {
  return Key{flip_negative_bits(std::bit_cast<std::int32_t>(distance))} << 32 | id;
}
inline float get_key_distance(Key key) {
  return std::bit_cast<float>(flip_negative_bits(static_cast<std::int32_t>(key >> 32)));
}
inline Id get_key_id(Key key) { return static_cast<Id>(key); }

/// Returns 0, 1, ..., `count` - 1.
Array<Id> make_id_range(std::size_t count);

/// Like `make_id_range`, in a buffer of this thread that is valid until a call with a larger `count`.
Ids get_id_range(std::size_t count);

/// Returns the members of `set` in ascending order, with spare capacity for `simd::kPanelSize` more IDs.
Array<Id> list_member_ids(const DocSet& set);

bool are_all_below(Ids ids, std::size_t bound);

/// Quickselect: moves the `count` smallest keys to the front, with the largest of them at index `count` - 1.
/// The keys must be distinct.
void partition_smallest(std::span<Key> keys, std::size_t count);

/// Sorts `keys` in ascending order by quicksort, which is slow if many keys are equal.
void sort_keys(std::span<Key> keys);

/// Selects the nearest candidates from a stream in which no ID repeats. Like FAISS's `ReservoirTopN`, it
/// appends to an unsorted buffer and partitions the buffer when it reaches twice the capacity.
class ReservoirTopN {
 public:
  /// Clears the reservoir. It will keep at most `capacity` (at least 1) candidates with a distance below
  /// `threshold`.
  void reset(std::size_t capacity, float threshold = kInfinity);

  /// Adds each of `ids` whose distance is below the current threshold. `distances` has one value per ID, and
  /// must be followed by one readable cache line.
  void collect(const float* distances, Ids ids);

  /// Returns the selected candidates in any order.
  std::span<Key> get_results();
  /// Returns the selected candidates in ascending order of distance.
  std::span<Key> sort_results();

 private:
  void shrink_to_capacity();

  Array<Key> keys_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  float threshold_ = kInfinity;
};

}  // namespace corymb::vec
