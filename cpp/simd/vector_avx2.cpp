// The AVX2 primitives of the vector kernels. vector_scalar.cpp documents their contracts.

#include <immintrin.h>

#define CORYMB_REGISTER_BYTES 32
#include "simd/vector_lanes.hpp"

namespace corymb::simd {
namespace {

constexpr std::size_t kTileRows = 4;
constexpr std::size_t kTileRegisters = 2;

Floats multiply_add(Floats a, Floats b, Floats sums) { return _mm256_fmadd_ps(a, b, sums); }

/// For each mask, the indexes of its clear bits in ascending order, one per byte.
struct CompressionTable {
  constexpr CompressionTable() {
    for (unsigned mask = 0; mask < 256; ++mask) {
      for (unsigned lane = kLanes; lane-- > 0;) {
        if ((mask >> lane & 1) == 0) lanes[mask] = lanes[mask] << 8 | lane;
      }
    }
  }

  std::uint64_t lanes[256] = {};
};

std::size_t compress_store(unsigned drop_mask, const std::uint32_t* words, std::uint32_t* out) {
  static constexpr CompressionTable kTable;
  const __m256i sources =
      _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<long long>(kTable.lanes[drop_mask])));
  store(out, _mm256_permutevar8x32_epi32(load<__m256i>(words), sources));
  return kLanes - __builtin_popcount(drop_mask);
}

Words add_pair_products(Words sums, Words a, Words b) {
  return sums + cast_bits<Words>(_mm256_madd_epi16(cast_bits<__m256i>(a), cast_bits<__m256i>(b)));
}

template <int Bits>
Words add_line_products(Words sums, const std::uint8_t* line, const std::int8_t* query) {
  // Shifts use the same execution ports as multiplications, so the upper level of each nibble is masked
  // without a shift, and its sum is shifted once at the end.
  const auto multiply_masked = [](__m256i bytes, char mask, const std::int8_t* values) {
    return _mm256_maddubs_epi16(_mm256_and_si256(bytes, _mm256_set1_epi8(mask)), load<__m256i>(values));
  };
  __m256i lower = _mm256_setzero_si256();
  __m256i upper = lower;
  for (std::size_t offset = 0; offset < 64; offset += 32) {
    for (int nibble = 0; nibble < 2; ++nibble) {
      const __m256i bytes =
          nibble == 0 ? load<__m256i>(line + offset) : _mm256_srli_epi16(load<__m256i>(line + offset), 4);
      const std::int8_t* values = query + 256 / Bits * nibble + offset;
      lower = _mm256_add_epi16(lower, multiply_masked(bytes, (1 << Bits) - 1, values));
      if constexpr (Bits == 2) upper = _mm256_add_epi16(upper, multiply_masked(bytes, 12, values + 64));
    }
  }
  const __m256i partial = _mm256_add_epi16(lower, _mm256_srai_epi16(upper, 2));
  return sums + cast_bits<Words>(_mm256_madd_epi16(partial, _mm256_set1_epi16(1)));
}

/// Within each 128-bit half, returns the sums of adjacent lanes of `a`, followed by those of `b`.
Words add_adjacent_lanes(Words a, Words b) {
  return cast_bits<Words>(_mm256_shuffle_ps(cast_bits<__m256>(a), cast_bits<__m256>(b), 0x88)) +
         cast_bits<Words>(_mm256_shuffle_ps(cast_bits<__m256>(a), cast_bits<__m256>(b), 0xDD));
}

Words reduce_registers(const Words* sums) {
  const auto low = cast_bits<__m256i>(
      add_adjacent_lanes(add_adjacent_lanes(sums[0], sums[1]), add_adjacent_lanes(sums[2], sums[3])));
  const auto high = cast_bits<__m256i>(
      add_adjacent_lanes(add_adjacent_lanes(sums[4], sums[5]), add_adjacent_lanes(sums[6], sums[7])));
  return cast_bits<Words>(_mm256_blend_epi32(low, high, 0xF0)) +
         cast_bits<Words>(_mm256_permute2x128_si256(low, high, 0x21));
}

Words reduce_small_registers(const Words* sums) { return reduce_registers(sums); }

std::uint64_t compare_less(Floats values, float threshold) {
  return static_cast<unsigned>(_mm256_movemask_ps(cast_bits<__m256>(values < threshold)));
}

Floats load_floats(const std::uint16_t* halves) { return _mm256_cvtph_ps(load<__m128i>(halves)); }

Floats load_floats(const std::int8_t* bytes) {
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<long long>(bytes))));
}

}  // namespace
}  // namespace corymb::simd

#include "simd/vector_kernels.inc"

const corymb::simd::VectorKernels corymb::simd::vector_kernels_avx2 = kVectorKernels;
