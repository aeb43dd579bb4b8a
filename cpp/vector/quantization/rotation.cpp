#include "vector/quantization/rotation.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "vector/store/random.hpp"
#include "vector/store/vector_store.hpp"

namespace corymb::vec {
namespace {

constexpr int kPowerIterations = 4;
/// The offset in `signs_` between consecutive rounds of the Hadamard transform.
constexpr std::size_t kSignStride = 8;

/// Returns enough butterfly rounds for every input to affect every output, plus a margin. The count is even,
/// so that the result ends in the input buffer.
std::size_t get_round_count(std::size_t axis_count) { return round_up(std::bit_width(axis_count) + 1, 2); }

/// Returns the dot products of the first `count` of `rows` with `columns`, in row-major order.
Array<float> multiply_matrices(const Points& rows, std::size_t count, const Panels& columns,
                               ExecutionContext& context) {
  const Array<Id> ids = make_id_range(count);
  Array<float> products(count * columns.stride());
  context.for_each_block(count, Panels::kBlockSize, [&](std::size_t begin, std::size_t end, std::size_t) {
    columns.compute_products(rows, Ids(ids).subspan(begin, end - begin), &products[begin * columns.stride()]);
  });
  return products;
}

/// Returns the transpose of the matrix whose rows are the points `ids` of `sample`.
Points transpose_points(const Points& sample, Ids ids) {
  Points columns(sample.width(), get_padded_width(ids.size()));
  Array<float> values(columns.width(), 0);
  for (std::size_t axis = 0; axis < sample.width(); ++axis) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      values[i] = static_cast<float>(sample.get_values(ids[i])[axis]) * sample.get_factors(ids[i]).scale;
    }
    columns.set_point(axis, values.data());
  }
  return columns;
}

/// Orthonormalizes `rows` by modified Gram-Schmidt, in blocks that fit in the cache. A row that is linearly
/// dependent on the earlier rows becomes zero.
void orthonormalize(Array<float>& rows, std::size_t width, ExecutionContext& context) {
  constexpr std::size_t kBlockSize = 16;
  const std::size_t count = rows.size() / width;
  const auto get_row = [&](std::size_t i) { return std::span(rows).subspan(i * width, width); };
  const auto subtract_projections = [&](std::span<float> values, std::size_t first, std::size_t last) {
    for (std::size_t other = first; other < last; ++other) {
      const float* basis_vector = get_row(other).data();
      const float projection = compute_dot_product(basis_vector, values.data(), width);
      for (std::size_t axis = 0; axis < width; ++axis) values[axis] -= projection * basis_vector[axis];
    }
  };
  std::vector<double> norms(count);
  for (std::size_t i = 0; i < count; ++i) norms[i] = compute_norm(get_row(i));
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    const std::size_t last = std::min(count, first + kBlockSize);
    for (std::size_t i = first; i < last; ++i) {
      subtract_projections(get_row(i), first, i);
      const double norm = compute_norm(get_row(i));
      const double factor = norm > 1e-5 * norms[i] ? 1 / norm : 0;
      for (float& value : get_row(i)) value = static_cast<float>(value * factor);
    }
    context.for_each_block(count - last, 128, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) subtract_projections(get_row(last + i), first, last);
    });
  }
}

}  // namespace

PrincipalAxes::PrincipalAxes(const Points& sample, std::size_t count, ExecutionContext& context)
    : axes{count, sample.width()} {
  const std::size_t held_out_count = sample.size() / 16;
  const Array<Id> sample_ids = make_id_range(sample.size());
  const Ids training_ids =
      Ids(sample_ids).last((sample.size() - held_out_count) / simd::kWidthAlignment * simd::kWidthAlignment);
  const Panels by_point(sample, training_ids);
  const Panels by_axis(transpose_points(sample, training_ids));

  // Row i holds the coefficients of axis i as a linear combination of the training points.
  Points coefficients(count, training_ids.size());
  Array<float> values(count * training_ids.size());
  Random random(0);
  for (float& value : values) value = random.next_sign();
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    coefficients.set_all_points(iteration == 0 ? values : multiply_matrices(axes, count, by_point, context));
    values = multiply_matrices(coefficients, count, by_axis, context);
    orthonormalize(values, sample.width(), context);
    // The last iteration orthonormalizes twice, because one pass loses orthogonality if the eigenvalues decay
    // quickly.
    if (iteration + 1 == kPowerIterations) orthonormalize(values, sample.width(), context);
    axes.set_all_points(values);
  }

  const Panels basis(axes);
  values = multiply_matrices(sample, held_out_count, basis, context);
  double total_variance = 1e-30;
  for (std::size_t i = 0; i < held_out_count; ++i) total_variance += sample.get_factors(i).squared_norm;
  double captured_variance = 0;
  for (std::size_t axis = 0; axis < count; ++axis) {
    for (std::size_t i = 0; i < held_out_count; ++i)
      captured_variance += std::pow(values[i * basis.stride() + axis], 2);
    explained_variance.push_back(captured_variance / total_variance);
  }
}

Rotation::Rotation(Panels basis, std::size_t output_dimension)
    : basis_(std::move(basis)),
      axis_count_(output_dimension),
      signs_(axis_count_ / 2 + kSignStride * get_round_count(axis_count_)) {
  Random random(0);
  for (float& sign : signs_) sign = random.next_sign() * std::numbers::sqrt2_v<float> / 2;
}

Panels Rotation::make_rotated_basis(const Points& axes, std::size_t count) {
  const Points by_dimension = transpose_points(axes, make_id_range(count));
  const Array<Id> dimensions = make_id_range(by_dimension.size());
  Array<float> values(dimensions.size() * count);
  Rotation({}, count).apply(by_dimension, dimensions, values.data());
  Points rotated(dimensions.size(), get_padded_width(count));
  rotated.set_all_points(values);
  ExecutionContext serial_context;
  return Panels::pack(transpose_points(rotated, dimensions).gather(make_id_range(count), serial_context));
}

void Rotation::apply(const Points& points, Ids ids, float* out) const {
  if (basis_.size() > 0) {
    basis_.compute_products(points, ids, out);
    return;
  }
  thread_local Array<float> scratch;
  float* buffer = ensure_scratch_size(scratch, std::max(axis_count_, points.width()));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    std::fill_n(buffer, std::max(axis_count_, points.width()), 0.0F);
    points.add_scaled_to(ids[i], 1, buffer);
    std::copy_n(buffer, axis_count_, out + i * axis_count_);
    apply_hadamard(out + i * axis_count_, buffer);
  }
}

Panels Rotation::transpose_basis() const {
  return basis_.size() == 0 ? Panels()
                            : Panels(transpose_points(basis_.unpack(), make_id_range(axis_count_)));
}

Array<float> Rotation::apply_transpose(std::span<float> rows, const Panels& transposed_basis,
                                       std::size_t width) const {
  const std::size_t count = rows.size() / axis_count_;
  Array<float> out(count * width, 0);
  if (basis_.size() > 0) {
    Points points(count, get_padded_width(axis_count_));
    points.set_all_points(rows);
    transposed_basis.compute_products(points, make_id_range(count), out.data());
    return out;
  }
  Array<float> buffer(axis_count_);
  for (std::size_t i = 0; i < count; ++i) {
    apply_inverse_hadamard(&rows[i * axis_count_], buffer.data());
    std::copy_n(&rows[i * axis_count_], std::min(axis_count_, width), &out[i * width]);
  }
  return out;
}

void Rotation::apply_hadamard(float* values, float* buffer) const {
  const auto apply_stage = simd::vector_kernels().apply_hadamard_stage;
  for (std::size_t round = 0; round < get_round_count(axis_count_); ++round) {
    apply_stage(values, &signs_[kSignStride * round], axis_count_ / 2, buffer);
    std::swap(values, buffer);
  }
}

void Rotation::apply_inverse_hadamard(float* values, float* buffer) const {
  const std::size_t half_size = axis_count_ / 2;
  for (std::size_t round = get_round_count(axis_count_); round-- > 0;) {
    const float* __restrict signs = &signs_[kSignStride * round];
    const float* __restrict source = values;
    float* __restrict destination = buffer;
    for (std::size_t i = 0; i < half_size; ++i) {
      destination[i] = source[2 * i] * signs[i] + source[2 * i + 1] * signs[i + 1];
      destination[half_size + i] = source[2 * i] * signs[i] - source[2 * i + 1] * signs[i + 1];
    }
    std::swap(values, buffer);
  }
}

}  // namespace corymb::vec
