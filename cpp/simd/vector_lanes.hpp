#pragma once

// The SIMD register types of the vector kernels, which use the vector extensions of GCC and Clang. The
// including file must define CORYMB_REGISTER_BYTES first.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "simd/vector_kernels.hpp"

namespace corymb::simd {
namespace {

constexpr std::size_t kLanes = CORYMB_REGISTER_BYTES / 4;
/// Adding this constant to a small float rounds it, and leaves the integer in the low mantissa bits.
constexpr float kRoundingBias = 0x1.8p23F;

using Floats = float __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
using Doubles = double __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
using HalfWidthFloats = float __attribute__((vector_size(CORYMB_REGISTER_BYTES / 2)));
using Ints = std::int32_t __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
/// Sums are unsigned, so that overflow caused by a corrupt file wraps around and is not undefined behavior.
using Words = std::uint32_t __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
using Shorts = std::int16_t __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
using Keys = Key __attribute__((vector_size(CORYMB_REGISTER_BYTES)));
using HalfWidthShorts = std::int16_t __attribute__((vector_size(CORYMB_REGISTER_BYTES / 2)));

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Forces `words` into a register. Otherwise GCC reloads the value from memory for each use, which is slow
/// with AVX-512.
inline Words pin_to_register(Words words) {
#ifdef __AVX512F__
  asm("" : "+v"(words));
#endif
  return words;
}

inline Words load_pinned(const void* address) { return pin_to_register(load<Words>(address)); }

template <class T>
void store(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

template <class To, class From>
To cast_bits(From value) {
  return __builtin_bit_cast(To, value);
}

#if CORYMB_REGISTER_BYTES == 16
/// Writes the lanes of `words` whose bit in `drop_mask` is clear, and returns their count. It may overwrite
/// one full register of `out`. AVX2 and AVX-512 define their own versions.
inline std::size_t compress_store(unsigned drop_mask, const std::uint32_t* words, std::uint32_t* out) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < kLanes; ++i) {
    out[count] = words[i];
    count += ~drop_mask >> i & 1;
  }
  return count;
}
#endif

inline Floats to_floats(Words sums) { return __builtin_convertvector(cast_bits<Ints>(sums), Floats); }

inline Ints make_lane_indexes() {
  Ints indexes = {};
  for (std::size_t i = 0; i < kLanes; ++i) indexes[i] = static_cast<int>(i);
  return indexes;
}

/// Within each block of `2 * Half` lanes, the first half of the result is the sum of the two halves of `a`,
/// and the second half is the sum of the two halves of `b`.
template <std::size_t Half, class Lanes, std::size_t... I>
Lanes add_halves(Lanes a, Lanes b, std::index_sequence<I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (I / Half % 2 == 0 ? I : I + sizeof...(I) - Half)...) +
         __builtin_shufflevector(a, b, (I / Half % 2 == 0 ? I + Half : I + sizeof...(I))...);
}

template <class Lanes, std::size_t Half = sizeof(Lanes) / sizeof(Lanes{}[0]) / 2>
auto sum_lanes(Lanes lanes) {
  lanes = add_halves<Half>(lanes, lanes, std::make_index_sequence<sizeof lanes / sizeof lanes[0]>());
  if constexpr (Half > 1) {
    return sum_lanes<Lanes, Half / 2>(lanes);
  } else {
    return lanes[0];
  }
}

/// Lane `i` of the result is bit-identical to `sum_lanes(sums[i])`.
template <std::size_t Half = 1>
[[gnu::always_inline]] inline Floats reduce_float_registers(const Floats* sums) {
  if constexpr (Half == kLanes) {
    return *sums;
  } else {
    return add_halves<Half>(reduce_float_registers<2 * Half>(sums),
                            reduce_float_registers<2 * Half>(sums + Half),
                            std::make_index_sequence<kLanes>());
  }
}

}  // namespace
}  // namespace corymb::simd
