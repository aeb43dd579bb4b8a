// The portable implementation of the primitives that the vector kernels use. The contracts in this file also
// apply to the other instruction sets.

#define CORYMB_REGISTER_BYTES 16
#include "simd/vector_lanes.hpp"

namespace corymb::simd {
namespace {

/// The shape of the accumulator tile of a matrix multiplication: the number of rows, and the number of SIMD
/// registers per row.
constexpr std::size_t kTileRows = 2;
constexpr std::size_t kTileRegisters = 4;

using UnsignedShorts = std::uint16_t __attribute__((vector_size(16)));

Floats multiply_add(Floats a, Floats b, Floats sums) { return a * b + sums; }

Ints extract_low_halves(Words pairs) { return cast_bits<Ints>(pairs << 16) >> 16; }
Ints extract_high_halves(Words pairs) { return cast_bits<Ints>(pairs) >> 16; }

/// Treats each lane of `a` and `b` as a pair of int16 values, and adds the dot product of the pairs to
/// `sums`.
Words add_pair_products(Words sums, Words a, Words b) {
  return sums + cast_bits<Words>(extract_low_halves(a) * extract_low_halves(b)) +
         cast_bits<Words>(extract_high_halves(a) * extract_high_halves(b));
}

/// Adds to `sums` the dot product of one cache line of a code with the corresponding part of
/// `CodeQuery::values`. The distribution of the result over the lanes is unspecified.
template <int Bits>
Words add_line_products(Words sums, const std::uint8_t* line, const std::int8_t* query) {
  constexpr std::uint16_t kMask = (1 << Bits) - 1;
  Shorts partial = {};
  for (std::size_t offset = 0; offset < 64; offset += 16) {
    const auto bytes = load<UnsignedShorts>(line + offset);
    for (std::size_t level = 0; level < 8 / Bits; ++level) {
      const auto values = load<UnsignedShorts>(query + 64 * level + offset);
      partial += cast_bits<Shorts>(bytes >> (Bits * level) & kMask) * (cast_bits<Shorts>(values << 8) >> 8);
      partial += cast_bits<Shorts>(bytes >> (Bits * level + 8) & kMask) * (cast_bits<Shorts>(values) >> 8);
    }
  }
  return sums + cast_bits<Words>(extract_low_halves(cast_bits<Words>(partial)) +
                                 extract_high_halves(cast_bits<Words>(partial)));
}

/// Lane i of the result is the sum of the lanes of `sums[i]`.
Words reduce_registers(const Words* sums) {
  Words totals = {};
  for (std::size_t i = 0; i < kLanes; ++i) totals[i] = sums[i][0] + sums[i][1] + sums[i][2] + sums[i][3];
  return totals;
}

/// Equivalent to `reduce_registers`, but each input must be the result of `add_line_products` for a single
/// cache line, so that it fits in 16 bits.
Words reduce_small_registers(const Words* sums) { return reduce_registers(sums); }

/// Bit i of the result is set if lane i is less than `threshold`.
std::uint64_t compare_less(Floats values, float threshold) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < kLanes; ++i) bits |= std::uint64_t{values[i] < threshold} << i;
  return bits;
}

/// These overloads convert one finite float16, or one int8, per lane.
Floats load_floats(const std::uint16_t* halves) {
  const Words bits = {halves[0], halves[1], halves[2], halves[3]};
  return cast_bits<Floats>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * 0x1p112F;
}

Floats load_floats(const std::int8_t* bytes) {
  return __builtin_convertvector(Ints{bytes[0], bytes[1], bytes[2], bytes[3]}, Floats);
}

}  // namespace
}  // namespace corymb::simd

#include "simd/vector_kernels.inc"

const corymb::simd::VectorKernels corymb::simd::vector_kernels_scalar = kVectorKernels;
