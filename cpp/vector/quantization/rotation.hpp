#pragma once

#include <cstddef>
#include <vector>

#include "runtime/execution_context.hpp"
#include "vector/quantization/points.hpp"

namespace corymb::vec {

/// Approximate principal component analysis (PCA): orthonormal axes in descending order of the variance that
/// they explain.
struct PrincipalAxes {
  /// Computes `count` axes by randomized subspace iteration (Halko, Martinsson and Tropp, 2011), which never
  /// forms the covariance matrix. It omits the final SVD, so the order of the axes is approximate. `sample`
  /// is assumed to be centered.
  PrincipalAxes(const Points& sample, std::size_t count, ExecutionContext& context);

  Points axes;
  /// Element i is the fraction of the variance that axes 0 to i explain, measured on held-out points.
  std::vector<double> explained_variance;
};

/// A linear map that spreads a point's variance evenly over `axis_count()` outputs, so that all outputs can
/// use the same quantization step. With a basis, it projects onto that basis, and preserves dot products
/// within its span. Without a basis, it is a randomized Hadamard transform, and preserves all dot products.
class Rotation {
 public:
  Rotation() = default;
  /// `output_dimension` must be a multiple of 16. `basis` has `output_dimension` columns, or may be empty if
  /// the input dimension is at most `output_dimension`.
  Rotation(Panels basis, std::size_t output_dimension);

  /// Returns a randomly rotated basis of the subspace that the first `count` of `axes` span. `count` must be
  /// a multiple of 16.
  static Panels make_rotated_basis(const Points& axes, std::size_t count);

  std::size_t axis_count() const { return axis_count_; }
  const Panels& basis() const { return basis_; }

  /// Writes `axis_count()` rotated values to `out` for each of `ids`.
  void apply(const Points& points, Ids ids, float* out) const;

  /// Returns the matrix that `apply_transpose` needs. It is expensive to compute, so callers should cache it.
  Panels transpose_basis() const;
  /// Maps each row of `axis_count()` values back to the `width` dimensions of the input space, by the
  /// transpose of the rotation. Overwrites `rows`.
  Array<float> apply_transpose(std::span<float> rows, const Panels& transposed_basis,
                               std::size_t width) const;

 private:
  void apply_hadamard(float* values, float* buffer) const;
  void apply_inverse_hadamard(float* values, float* buffer) const;

  Panels basis_;
  std::size_t axis_count_ = 0;
  Array<float> signs_;
};

}  // namespace corymb::vec
