#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/execution_context.hpp"
#include "simd/vector_kernels.hpp"
#include "vector/store/keys.hpp"
#include "vector/store/maybe_owned_array.hpp"
#include "vector/store/vector_math.hpp"

namespace corymb::vec {

/// A row-major matrix of vectors that are quantized to int16, each with a separate scale. All bulk arithmetic
/// uses this form: int16 multiplies twice as fast as float32, and is precise enough to distinguish the
/// members of a tight cluster.
class Points {
 public:
  Points() = default;
  Points(std::size_t count, std::size_t width) { reshape(count, width); }

  /// Resizes the matrix. Its contents are unspecified afterward.
  void reshape(std::size_t count, std::size_t width);

  std::size_t size() const { return factors_.size(); }
  std::size_t width() const { return width_; }

  /// Quantizes and stores `width()` floats. Different points may be set concurrently.
  void set_point(std::size_t point, const float* values);
  /// Sets every point from a row of the row-major matrix `values`. Rows shorter than `width()` are padded
  /// with zeros.
  void set_all_points(std::span<const float> values);
  /// Returns a copy of the points `ids`, in that order.
  Points gather(Ids ids, ExecutionContext& context) const;

  /// Adds `factor` times `point` to the `width()` values of `sums`.
  void add_scaled_to(std::size_t point, float factor, float* sums) const;

  const std::int16_t* get_values(std::size_t point) const { return &values_[point * width_]; }
  const simd::PointFactors& get_factors(std::size_t point) const { return factors_[point]; }
  simd::PointFactors& get_factors(std::size_t point) { return factors_[point]; }
  simd::PointTable make_table() const { return {values_.data(), factors_.data(), width_}; }

  /// Returns the squared distance from each of `ids` to `target`, multiplied by the weight of `target`. The
  /// result points into `scratch`.
  std::span<float> compute_distances_to(Id target, Ids ids, Array<float>& scratch) const;

 private:
  std::size_t width_ = 0;
  Array<std::int16_t> values_;
  Array<simd::PointFactors> factors_;
};

/// Points laid out as the right-hand operand of a matrix multiplication: each point is a column, and the
/// columns are interleaved in panels of `simd::kPanelSize`, as in a BLAS GEMM kernel.
class Panels {
 public:
  Panels() = default;
  Panels(const Points& points, Ids ids);
  explicit Panels(const Points& points) : Panels(points, make_id_range(points.size())) {}

  /// Returns panels that are quantized to int8. A single query reads every column, so its latency is
  /// proportional to the size of the panels in bytes.
  /// `squared_norms`, if not empty, replaces the columns' squared norms in distances.
  static Panels pack(const Points& points, std::span<const float> squared_norms = {});
  /// Reads packed panels, the only form that is stored.
  Panels(const SectionReader& in, std::size_t count, std::size_t width);
  void write(const SectionWriter& out) const;

  std::size_t size() const { return size_; }
  /// The number of floats per row in the output of `compute_products` and `compute_distances`.
  std::size_t stride() const { return factors_.size() * simd::kPanelSize; }
  std::size_t byte_size() const { return values_.size() * sizeof(std::int16_t); }
  std::uint64_t hash() const { return values_.hash() + factors_.hash(); }

  /// Decodes the columns of packed panels.
  Points unpack() const;

  /// `compute_products` and `compute_distances` write one output row for each of `ids`, with one value per
  /// column. Distances are squared, and multiplied by the column's weight.
  void compute_products(const Points& points, Ids ids, float* out) const;
  void compute_distances(const Points& points, Ids ids, float* out) const;

  /// Calls `visit(i, distances)` with the distances from `ids[i]` to all columns, in ascending order of `i`.
  template <class Visit>
  void for_each_distance_row(const Points& points, Ids ids, Array<float>& scratch, const Visit& visit) const {
    float* rows = ensure_scratch_size(scratch, std::min(kBlockSize, ids.size()) * stride());
    for (std::size_t first = 0; first < ids.size(); first += kBlockSize) {
      const Ids block = ids.subspan(first, std::min(kBlockSize, ids.size() - first));
      compute_distances(points, block, rows);
      for (std::size_t i = 0; i < block.size(); ++i) visit(first + i, rows + i * stride());
    }
  }

  static constexpr std::size_t kBlockSize = simd::kMaxMultiplyRows;

 private:
  simd::PanelTable make_table() const {
    return {values_.data(), factors_.data(), factors_.size(), is_packed_};
  }

  std::size_t size_ = 0;
  std::size_t width_ = 0;
  bool is_packed_ = false;
  MaybeOwnedArray<std::int16_t> values_;
  MaybeOwnedArray<simd::PanelFactors> factors_;
};

}  // namespace corymb::vec
