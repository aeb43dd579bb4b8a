// The AVX-512 primitives of the vector kernels. vector_scalar.cpp documents their contracts.

#include <immintrin.h>

#define CORYMB_REGISTER_BYTES 64
#include "simd/mask_bits.hpp"
#include "simd/vector_lanes.hpp"

namespace corymb::simd {
namespace {

constexpr std::size_t kTileRows = 8;
constexpr std::size_t kTileRegisters = 2;
/// GCC 12 emits a false warning for the unmasked conversions. With this mask, they compile to the same
/// instructions.
constexpr std::uint16_t kAllLanesMask = 0xFFFF;

Floats multiply_add(Floats a, Floats b, Floats sums) { return _mm512_fmadd_ps(a, b, sums); }

std::size_t compress_store(unsigned drop_mask, const std::uint32_t* words, std::uint32_t* out) {
  const auto keep_mask = static_cast<__mmask16>(~drop_mask);
  store(out, _mm512_maskz_compress_epi32(keep_mask, load<__m512i>(words)));
  return __builtin_popcount(keep_mask);
}

Words add_pair_products(Words sums, Words a, Words b) {
  return cast_bits<Words>(
      _mm512_dpwssd_epi32(cast_bits<__m512i>(sums), cast_bits<__m512i>(a), cast_bits<__m512i>(b)));
}

template <int Bits>
Words add_line_products(Words sums, const std::uint8_t* line, const std::int8_t* query) {
  constexpr std::uint32_t kMask = 0x01010101U * ((1 << Bits) - 1);
  const Words bytes = load_pinned(line);
  for (std::size_t level = 0; level < 8 / Bits; ++level) {
    const auto levels = cast_bits<__m512i>(bytes >> (Bits * level) & kMask);
    sums = cast_bits<Words>(
        _mm512_dpbusd_epi32(cast_bits<__m512i>(sums), levels, load<__m512i>(query + 64 * level)));
  }
  return sums;
}

/// Returns the sums of adjacent lanes of `a`, followed by those of `b`.
Words add_adjacent_lanes(Words a, Words b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30) +
         __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
}

[[gnu::always_inline]] inline Words reduce_registers(const Words* sums) {
  const auto reduce_four = [](const Words* group) {
    return add_adjacent_lanes(add_adjacent_lanes(group[0], group[1]), add_adjacent_lanes(group[2], group[3]));
  };
  return add_adjacent_lanes(add_adjacent_lanes(reduce_four(sums), reduce_four(sums + 4)),
                            add_adjacent_lanes(reduce_four(sums + 8), reduce_four(sums + 12)));
}

[[gnu::always_inline]] inline Words reduce_small_registers(const Words* sums) {
  // Within each 128-bit quarter, returns the sums of adjacent lanes of `a`, followed by those of `b`.
  const auto pack_and_add = [](Words a, Words b) {
    return cast_bits<Words>(_mm512_madd_epi16(
        _mm512_packs_epi32(cast_bits<__m512i>(a), cast_bits<__m512i>(b)), _mm512_set1_epi16(1)));
  };
  const auto reduce_four = [&](const Words* group) {
    return pack_and_add(pack_and_add(group[0], group[1]), pack_and_add(group[2], group[3]));
  };
  const auto add_adjacent_quarters = [](Words a, Words b) {
    return __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27) +
           __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31);
  };
  return add_adjacent_quarters(add_adjacent_quarters(reduce_four(sums), reduce_four(sums + 4)),
                               add_adjacent_quarters(reduce_four(sums + 8), reduce_four(sums + 12)));
}

std::uint64_t compare_less(Floats values, float threshold) {
  return mask_bits(_mm512_cmp_ps_mask(values, _mm512_set1_ps(threshold), _CMP_LT_OQ));
}

Floats load_floats(const std::uint16_t* halves) {
  return _mm512_maskz_cvtph_ps(kAllLanesMask, load<__m256i>(halves));
}

Floats load_floats(const std::int8_t* bytes) {
  return to_floats(cast_bits<Words>(_mm512_maskz_cvtepi8_epi32(kAllLanesMask, load<__m128i>(bytes))));
}

}  // namespace
}  // namespace corymb::simd

#include "simd/vector_kernels.inc"

const corymb::simd::VectorKernels corymb::simd::vector_kernels_avx512 = kVectorKernels;
