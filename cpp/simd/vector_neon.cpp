// The NEON primitives of the vector kernels, which use only baseline AArch64 instructions. vector_scalar.cpp
// documents their contracts.

#include <arm_neon.h>

#define CORYMB_REGISTER_BYTES 16
#include "simd/vector_lanes.hpp"

namespace corymb::simd {
namespace {

constexpr std::size_t kTileRows = 4;
constexpr std::size_t kTileRegisters = 4;

Floats multiply_add(Floats a, Floats b, Floats sums) { return vfmaq_f32(sums, a, b); }

Words add_pair_products(Words sums, Words a, Words b) {
  const auto left = cast_bits<int16x8_t>(a);
  const auto right = cast_bits<int16x8_t>(b);
  const int32x4_t low = vmull_s16(vget_low_s16(left), vget_low_s16(right));
  return sums + cast_bits<Words>(vpaddq_s32(low, vmull_high_s16(left, right)));
}

template <int Bits>
Words add_line_products(Words sums, const std::uint8_t* line, const std::int8_t* query) {
  const uint8x16_t mask = vdupq_n_u8((1 << Bits) - 1);
  int16x8_t low = vdupq_n_s16(0);
  int16x8_t high = low;
  for (std::size_t offset = 0; offset < 64; offset += 16) {
    uint8x16_t bytes = vld1q_u8(line + offset);
    for (std::size_t level = 0; level < 8 / Bits; ++level) {
      const int8x16_t levels = vreinterpretq_s8_u8(vandq_u8(bytes, mask));
      const int8x16_t values = vld1q_s8(query + 64 * level + offset);
      low = vmlal_s8(low, vget_low_s8(levels), vget_low_s8(values));
      high = vmlal_high_s8(high, levels, values);
      bytes = vshrq_n_u8(bytes, Bits);
    }
  }
  return sums + cast_bits<Words>(vpaddlq_s16(vaddq_s16(low, high)));
}

Words reduce_registers(const Words* sums) {
  return vpaddq_u32(vpaddq_u32(sums[0], sums[1]), vpaddq_u32(sums[2], sums[3]));
}

Words reduce_small_registers(const Words* sums) { return reduce_registers(sums); }

std::uint64_t compare_less(Floats values, float threshold) {
  return vaddvq_u32(cast_bits<Words>(values < threshold) & Words{1, 2, 4, 8});
}

Floats load_floats(const std::uint16_t* halves) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves)));
}

Floats load_floats(const std::int8_t* bytes) {
  return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vld1_s8(bytes)))));
}

}  // namespace
}  // namespace corymb::simd

#include "simd/vector_kernels.inc"

const corymb::simd::VectorKernels corymb::simd::vector_kernels_neon = kVectorKernels;
