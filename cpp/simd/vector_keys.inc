// The kernels that filter and sort candidates. Included by vector_kernels.inc.

namespace corymb::simd {
namespace {

// Setting the marks is separate from compacting the output, so that no store address depends on a mark.
// Such a store would stall the following loads.
std::size_t filter_unvisited(const std::uint32_t* nodes, std::size_t count, std::uint8_t* marks,
                             std::uint8_t mark, std::uint32_t* out) {
  const auto test_and_set = [&](std::uint32_t node) {
    const unsigned is_visited = marks[node] == mark ? 1 : 0;
    marks[node] = mark;
    return is_visited;
  };
  std::size_t unvisited_count = 0;
  std::size_t first = 0;
  for (; first + kLanes <= count; first += kLanes) {
    unsigned visited_mask = 0;
#pragma GCC unroll 16
    for (std::size_t i = kLanes; i-- > 0;) visited_mask = 2 * visited_mask + test_and_set(nodes[first + i]);
    unvisited_count += compress_store(visited_mask, nodes + first, out + unvisited_count);
  }
  for (; first < count; ++first) {
    out[unvisited_count] = nodes[first];
    unvisited_count += 1 - test_and_set(nodes[first]);
  }
  return unvisited_count;
}

// Indexes are written in groups of eight, regardless of the bit count, so that the loop exit is predictable.
std::size_t list_set_bits(const std::uint64_t* words, std::size_t count, std::uint32_t* out) {
  std::uint32_t* next = out;
  for (std::size_t word = 0; word < count; ++word) {
    std::uint64_t bits = words[word];
    std::uint32_t* end = next + __builtin_popcountll(bits);
    for (; bits != 0; next += 8) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i, bits &= bits - 1) {
        auto index = static_cast<std::uint32_t>(64 * word + __builtin_ctzll(bits | std::uint64_t{1} << 63));
        // This barrier prevents the compiler from assembling a vector, which is slower than eight stores.
        asm("" : "+r"(index));
        next[i] = index;
      }
    }
    next = end;
  }
  return next - out;
}

std::size_t select_below(const float* distances, const std::uint32_t* ids, std::size_t count, float threshold,
                         Key* out) {
  Key* next = out;
  for (std::size_t first = 0; first < count; first += 64) {
    const std::size_t size = count - first < 64 ? count - first : 64;
    std::uint64_t bits = 0;
    for (std::size_t offset = 0; offset < size; offset += kLanes)
      bits |= compare_less(load<Floats>(distances + first + offset), threshold) << offset;
    for (bits &= ~std::uint64_t{0} >> (64 - size); bits != 0; bits &= bits - 1) {
      const std::size_t offset = first + __builtin_ctzll(bits);
      const auto distance_bits = cast_bits<std::int32_t>(distances[offset]);
      *next++ = Key{distance_bits ^ (distance_bits >> 31 & INT32_MAX)} << 32 | ids[offset];
    }
  }
  return next - out;
}

constexpr std::size_t kKeyLanes = kLanes / 2;

/// Returns, for each lane of `lane_keys`, the number of `keys` that are smaller.
Keys count_smaller_keys(Keys lane_keys, const Key* keys, std::size_t count) {
  Keys ranks = {};
  for (std::size_t other = 0; other < count; ++other) ranks -= lane_keys > keys[other];
  return ranks;
}

void sort_small(Key* keys, std::size_t count, Key* out) {
  store(keys + count, Keys{} + INT64_MAX);
  for (std::size_t first = 0; first < count; first += kKeyLanes) store(out + first, Keys{} + INT64_MIN);
  for (std::size_t first = 0; first < count; first += kKeyLanes) {
    const auto lane_keys = load<Keys>(keys + first);
    const Keys ranks = count_smaller_keys(lane_keys, keys, count);
    // Padding lanes have the highest rank, so they are written just past the end of `out`.
    for (std::size_t i = 0; i < kKeyLanes; ++i) out[ranks[i]] = lane_keys[i];
  }
  // Equal keys share one rank, which leaves unwritten slots after it. A running maximum fills them.
  Key last = INT64_MIN;
  for (std::size_t i = 0; i < count; ++i) out[i] = last = out[i] > last ? out[i] : last;
}

}  // namespace
}  // namespace corymb::simd
