#include "vector/quantization/scalar_quantizer.hpp"

#include <algorithm>
#include <cmath>

#include "vector/store/vector_math.hpp"

namespace corymb::vec {
namespace {

/// Returns the step of the minimum-error uniform quantizer for a standard normal variable (Max, 1960).
float get_step_size(std::size_t bits) { return bits == 2 ? 0.996F : 0.335F; }

/// Returns the midpoint of the lowest and the highest level, which represents zero.
float get_middle_level(std::size_t bits) { return static_cast<float>((1 << bits) - 1) / 2; }

/// Writes the levels of `values` to `code`, and replaces each value with its level minus the middle level.
/// Returns the squared norm of the original values.
float quantize_to_levels(CodeShape shape, float* __restrict values, std::uint8_t* __restrict code) {
  const std::size_t axis_count = shape.axis_count();
  const std::size_t level_bytes = shape.level_bytes();
  const float projected_squared_norm = compute_dot_product(values, values, axis_count);
  const float step =
      get_step_size(shape.bits) * std::sqrt(projected_squared_norm / static_cast<float>(axis_count));
  std::fill_n(code, level_bytes, 0);
  if (!(step > 1e-15F && step < 1e15F)) {
    std::fill_n(values, axis_count, 0.0F);
    return 0;
  }
  const float inverse = 1 / step;
  const float middle = get_middle_level(shape.bits);
  const int max_level = (1 << shape.bits) - 1;
  for (std::size_t first = 0, shift = 0; first < axis_count; first += level_bytes, shift += shape.bits) {
    for (std::size_t i = 0; i < level_bytes; ++i) {
      const int level =
          std::min(std::max(static_cast<int>(values[first + i] * inverse + (middle + 0.5F)), 0), max_level);
      code[i] |= static_cast<std::uint8_t>(level << shift);
      values[first + i] = static_cast<float>(level) - middle;
    }
  }
  return projected_squared_norm;
}

}  // namespace

CodeShape CodeShape::make_full_rank(std::size_t dimension) {
  CodeShape shape = {1, 2};
  if (2 * dimension <= shape.axis_count()) shape.bits = 4;
  while (shape.axis_count() < dimension) ++shape.line_count;
  return shape;
}

void ScalarQuantizer::encode(const Points& points, const Panels& transposed_basis, std::uint8_t* codes,
                             const Visitor& visit) const {
  const std::size_t axis_count = shape_.axis_count();
  Array<float> levels(points.size() * axis_count);
  Array<float> squared_norms(points.size());
  rotation_.apply(points, make_id_range(points.size()), levels.data());
  for (std::size_t i = 0; i < points.size(); ++i)
    squared_norms[i] = quantize_to_levels(shape_, &levels[i * axis_count], codes + i * shape_.bytes());
  const Array<float> directions = rotation_.apply_transpose(levels, transposed_basis, points.width());
  for (std::size_t i = 0; i < points.size(); ++i)
    visit(i, {squared_norms[i], std::span(directions).subspan(i * points.width(), points.width())});
}

bool ScalarQuantizer::quantize_query(const float* rotated, QuantizedQuery& out) const {
  const std::size_t levels_per_byte = 8 / shape_.bits;
  const std::size_t level_bytes = shape_.level_bytes();
  const float max_abs = std::max(find_max_abs({rotated, shape_.axis_count()}), 1e-30F);
  out.values.assign(shape_.bytes() * levels_per_byte, 0);
  if (!std::isfinite(max_abs)) return false;
  const float inverse = INT8_MAX / max_abs;
  const auto quantize_to_int8 = simd::vector_kernels().quantize_to_int8;
  int sum = 0;
  for (std::size_t level = 0; level < levels_per_byte; ++level) {
    for (std::size_t first = 0; first < level_bytes; first += kCacheLineSize) {
      sum += quantize_to_int8(rotated + level * level_bytes + first,
                              std::min(kCacheLineSize, level_bytes - first), inverse,
                              &out.values[first * levels_per_byte + level * kCacheLineSize]);
    }
  }
  out.factor = -2 / inverse;
  out.offset = -out.factor * get_middle_level(shape_.bits) * static_cast<float>(sum);
  // Each value has a rounding error of variance step^2 / 12, and is multiplied by a level of RMS 1 /
  // `get_step_size`.
  const float rounding_error = out.factor / (get_step_size(shape_.bits) * simd::kErrorPerScale);
  out.error_base = rounding_error * rounding_error * static_cast<float>(shape_.axis_count()) / 12;
  return true;
}

}  // namespace corymb::vec
