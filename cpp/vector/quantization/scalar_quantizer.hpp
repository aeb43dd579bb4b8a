#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "vector/quantization/rotation.hpp"

namespace corymb::vec {

/// The layout of a code: `line_count` cache lines that hold one level of `bits` bits for each axis, followed
/// by a `simd::CodeTrailer`.
struct CodeShape {
  /// The number of cache lines per code, or 0 if the index stores no codes of this kind (coarse or fine).
  std::uint16_t line_count;
  std::uint16_t bits;

  /// Returns the smallest shape that has at least `dimension` axes.
  static CodeShape make_full_rank(std::size_t dimension);

  std::size_t bytes() const { return line_count * kCacheLineSize; }
  std::size_t level_bytes() const { return bytes() - sizeof(simd::CodeTrailer); }
  std::size_t axis_count() const { return line_count == 0 ? 0 : level_bytes() * 8 / bits; }
  /// The mean squared quantization error, as a fraction of the variance of the axes.
  double relative_distortion() const { return bits == 2 ? 0.135 : 0.012; }
  bool operator==(const CodeShape&) const = default;
};

/// A query that is rotated and quantized to int8, so that its dot product with a code needs only integer
/// arithmetic.
struct QuantizedQuery {
  simd::CodeQuery make_code_query(const float* centroid_distances, std::size_t list_mask) const {
    return {values.data(), factor, offset, error_base, centroid_distances, static_cast<Id>(list_mask)};
  }

  Array<std::int8_t> values;
  float factor = 0;
  float offset = 0;
  /// The error that rounding the query adds, as an equivalent squared distance from the centroid.
  float error_base = 0;
};

/// Rotates vectors and quantizes each component to 2 or 4 bits, with uniformly spaced levels.
class ScalarQuantizer {
 public:
  /// The reconstruction of a point from its code, up to a scale factor.
  struct Decoded {
    /// The squared norm of the point after projection onto the code's axes.
    float projected_squared_norm;
    /// The reconstructed vector in the input space. It is all zeros if the point's norm is too small or too
    /// large to encode.
    std::span<const float> direction;
  };
  using Visitor = std::function<void(std::size_t, const Decoded&)>;

  ScalarQuantizer() = default;
  /// `basis` has the same requirements as in `Rotation`.
  ScalarQuantizer(CodeShape shape, Panels basis)
      : shape_(shape), rotation_(std::move(basis), shape.axis_count()) {}

  const CodeShape& shape() const { return shape_; }
  const Rotation& rotation() const { return rotation_; }
  simd::CodeTable make_table(const std::uint8_t* codes) const {
    return {codes, shape_.line_count, shape_.bits};
  }

  /// Writes the levels of each point's code, and then calls `visit` with the point's index so that the caller
  /// can write the trailer. `transposed_basis` is the result of `rotation().transpose_basis()`.
  void encode(const Points& points, const Panels& transposed_basis, std::uint8_t* codes,
              const Visitor& visit) const;

  /// Quantizes the rotated values of a query into `out`. Returns false if any value is not finite.
  bool quantize_query(const float* rotated, QuantizedQuery& out) const;

 private:
  CodeShape shape_{};
  Rotation rotation_;
};

}  // namespace corymb::vec
