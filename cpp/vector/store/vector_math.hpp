#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/vector_kernels.hpp"

namespace corymb::vec {

constexpr std::size_t round_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
}

/// Returns `dimension` rounded up to the zero-padded length that the SIMD kernels require.
constexpr std::size_t get_padded_width(std::size_t dimension) {
  return round_up(dimension, simd::kWidthAlignment);
}

/// Returns the dot product of `a` and `b`. Their length, `size`, must be a multiple of 16.
inline float compute_dot_product(const float* a, const float* b, std::size_t size) {
  return simd::vector_kernels().rows[0].products.compute_one(a, b, 1, size).product;
}

/// Returns the maximum absolute value, or NaN if any value is NaN.
inline float find_max_abs(std::span<const float> values) {
  return simd::vector_kernels().find_max_abs(values.data(), values.size());
}

// Unlike the standard functions, these approximations let the compiler vectorize a loop.

/// The absolute error is below 0.01. `value` must be positive.
inline float approximate_log2(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value);
  const float mantissa = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
  return static_cast<float>(bits) * 0x1p-23F - 127 + 0.346F * mantissa * (1 - mantissa);
}

/// Interpolates linearly between powers of two. `exponent` must be between -126 and 127.
inline float approximate_exp2(float exponent) {
  return std::bit_cast<float>(static_cast<std::int32_t>((exponent + 127) * 0x1p23F));
}

/// The relative error is below 0.2%. `value` must be positive.
inline float approximate_inverse_sqrt(float value) {
  const auto guess = std::bit_cast<float>(0x5F375A86U - (std::bit_cast<std::uint32_t>(value) >> 1));
  return guess * (1.5F - 0.5F * value * guess * guess);
}

}  // namespace corymb::vec
