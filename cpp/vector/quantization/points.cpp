#include "vector/quantization/points.hpp"

#include <cstring>
#include <numeric>

#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

using simd::kPanelSize;

/// Returns the offset in the panel data of components `axis` and `axis` + 1 of `column`.
std::size_t get_pair_offset(std::size_t column, std::size_t axis, std::size_t width) {
  return (column - column % kPanelSize) * width + axis * kPanelSize + 2 * (column % kPanelSize);
}

}  // namespace

void Points::reshape(std::size_t count, std::size_t width) {
  width_ = width;
  values_.resize(count * width);
  factors_.resize(count);
}

void Points::set_point(std::size_t point, const float* values) {
  factors_[point] = simd::vector_kernels().quantize_to_int16(values, width_, &values_[point * width_]);
}

void Points::set_all_points(std::span<const float> values) {
  thread_local Array<float> padded;
  padded.assign(width_, 0);
  for (std::size_t i = 0; i < size(); ++i) {
    std::ranges::copy(values.subspan(i * (values.size() / size()), values.size() / size()), padded.begin());
    set_point(i, padded.data());
  }
}

Points Points::gather(Ids ids, ExecutionContext& context) const {
  Points copies(ids.size(), width_);
  context.for_each_block(ids.size(), 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      std::copy_n(get_values(ids[i]), width_, &copies.values_[i * width_]);
      copies.factors_[i] = factors_[ids[i]];
    }
  });
  return copies;
}

void Points::add_scaled_to(std::size_t point, float factor, float* sums) const {
  const std::int16_t* point_values = get_values(point);
  const float scale = factor * factors_[point].scale;
  for (std::size_t axis = 0; axis < width_; ++axis)
    sums[axis] += scale * static_cast<float>(point_values[axis]);
}

std::span<float> Points::compute_distances_to(Id target, Ids ids, Array<float>& scratch) const {
  float* out = ensure_scratch_size(scratch, ids.size() + kPanelSize);
  simd::vector_kernels().compute_distances_to(make_table(), ids.data(), ids.size(), target, out);
  return {out, ids.size()};
}

Panels::Panels(const Points& points, Ids ids) : size_(ids.size()), width_(points.width()) {
  Array<std::int16_t> panel_values(round_up(size_, kPanelSize) * width_, 0);
  Array<simd::PanelFactors> panel_factors(round_up(size_, kPanelSize) / kPanelSize, simd::PanelFactors{});
  for (std::size_t column = 0; column < size_; ++column) {
    const std::int16_t* point_values = points.get_values(ids[column]);
    std::int16_t* destination = &panel_values[get_pair_offset(column, 0, width_)];
    for (std::size_t axis = 0; axis < width_; axis += 2)
      std::memcpy(destination + axis * kPanelSize, point_values + axis, 2 * sizeof *destination);
    const auto [scale, squared_norm, weight] = points.get_factors(ids[column]);
    simd::PanelFactors& panel = panel_factors[column / kPanelSize];
    panel.scale[column % kPanelSize] = scale;
    panel.squared_norm[column % kPanelSize] = squared_norm;
    panel.weight[column % kPanelSize] = weight;
  }
  values_ = MaybeOwnedArray(std::move(panel_values));
  factors_ = MaybeOwnedArray(std::move(panel_factors));
}

Panels Panels::pack(const Points& points, std::span<const float> squared_norms) {
  const std::size_t half_width = points.width() / 2;
  Array<std::int16_t> panel_values(round_up(points.size(), kPanelSize) * half_width, 0);
  Array<simd::PanelFactors> panel_factors(round_up(points.size(), kPanelSize) / kPanelSize,
                                          simd::PanelFactors{});
  Array<float> decoded;
  Array<std::int8_t> bytes(points.width());
  for (std::size_t column = 0; column < points.size(); ++column) {
    decoded.assign(points.width(), 0);
    points.add_scaled_to(column, 1, decoded.data());
    const float scale = std::max(find_max_abs(decoded), 1e-30F) / INT8_MAX;
    simd::vector_kernels().quantize_to_int8(decoded.data(), decoded.size(), 1 / scale, bytes.data());
    for (std::size_t axis = 0; axis < half_width; ++axis) {
      panel_values[get_pair_offset(column, axis - axis % 2, half_width) + axis % 2] =
          static_cast<std::int16_t>(256 * bytes[half_width + axis] + bytes[axis] + simd::kPackedZeroPoint);
    }
    simd::PanelFactors& panel = panel_factors[column / kPanelSize];
    panel.scale[column % kPanelSize] = scale;
    panel.squared_norm[column % kPanelSize] =
        static_cast<float>(std::inner_product(bytes.begin(), bytes.end(), bytes.begin(), 0)) * scale * scale;
    if (!squared_norms.empty()) panel.squared_norm[column % kPanelSize] = squared_norms[column];
    panel.weight[column % kPanelSize] = 1;
  }
  Panels panels;
  panels.size_ = points.size();
  panels.width_ = points.width();
  panels.is_packed_ = true;
  panels.values_ = MaybeOwnedArray(std::move(panel_values));
  panels.factors_ = MaybeOwnedArray(std::move(panel_factors));
  return panels;
}

Panels::Panels(const SectionReader& in, std::size_t count, std::size_t width)
    : size_(count),
      width_(width),
      is_packed_(true),
      values_(in.read_array<std::int16_t>(section_names::kValues, round_up(count, kPanelSize) * width / 2)),
      factors_(in.read_array<simd::PanelFactors>(section_names::kPanelFactors,
                                                 round_up(count, kPanelSize) / kPanelSize)) {}

void Panels::write(const SectionWriter& out) const {
  values_.write(out, section_names::kValues);
  factors_.write(out, section_names::kPanelFactors);
}

Points Panels::unpack() const {
  const std::size_t half_width = width_ / 2;
  Points points(size_, width_);
  Array<float> decoded(width_);
  for (std::size_t column = 0; column < size_; ++column) {
    const float scale = factors_[column / kPanelSize].scale[column % kPanelSize];
    for (std::size_t axis = 0; axis < half_width; ++axis) {
      const int byte_pair = values_[get_pair_offset(column, axis - axis % 2, half_width) + axis % 2];
      decoded[axis] = scale * static_cast<float>((byte_pair & 0xFF) - simd::kPackedZeroPoint);
      decoded[half_width + axis] = scale * static_cast<float>(byte_pair >> 8);
    }
    points.set_point(column, decoded.data());
  }
  return points;
}

void Panels::compute_products(const Points& points, Ids ids, float* out) const {
  for (std::size_t first = 0; first < ids.size(); first += kBlockSize) {
    const std::size_t count = std::min(kBlockSize, ids.size() - first);
    simd::vector_kernels().compute_products(points.make_table(), &ids[first], count, make_table(),
                                            out + first * stride());
  }
}

void Panels::compute_distances(const Points& points, Ids ids, float* out) const {
  simd::vector_kernels().compute_distances(points.make_table(), ids.data(), ids.size(), make_table(), out);
}

}  // namespace corymb::vec
