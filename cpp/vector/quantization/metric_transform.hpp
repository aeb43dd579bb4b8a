#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "vector/quantization/points.hpp"
#include "vector/store/vector_store.hpp"

namespace corymb::vec {

/// Maps rows and queries to points in a space where every metric ranks by squared L2 distance, so that one
/// implementation of clustering, quantization and graph search serves all metrics. The points are centered
/// and have norms near 1.
///
/// - `cosine`: vectors are normalized.
/// - `euclidean`: vectors are divided by the median row norm.
/// - `dot`: each row gets an extra component that equalizes the row norms, and each query an extra zero. This
///   reduces maximum inner product search to nearest-neighbor search (Bachrach et al., 2014).
/// - `poincare`: the squared distance to a row is multiplied by the row's weight, 1 / (1 - |row|^2).
class MetricTransform {
 public:
  explicit MetricTransform(const VectorStore& store);
  MetricTransform(const SectionReader& in, const VectorStore& store);
  void write(const SectionWriter& out) const;

  Metric metric() const { return metric_; }
  std::size_t dimension() const { return dimension_ + (metric_ == Metric::kDot ? 1 : 0); }
  std::size_t width() const { return get_padded_width(dimension()); }
  std::uint64_t hash() const { return center_.hash() + std::bit_cast<std::uint64_t>(unit_norm_); }

  /// Returns one point for each of `rows`, or nullopt if the norm of a row is out of range.
  std::optional<Points> transform_rows(const VectorStore& store, Ids rows, ExecutionContext& context) const;

  /// Under `dot`, replaces the point of each row x with x / |x|^2. Neighbors under this Möbius transformation
  /// make a graph that is navigable by dot product (Zhou et al., 2019), whereas neighbors in the transformed
  /// space mostly have similar norms.
  void invert_points(Points& points, ExecutionContext& context) const;

  /// Stores the transformed query as point `index` of `points`. Returns false if the query is too far from
  /// the center, or is a zero vector under `dot`. Such a query needs an exact scan.
  bool transform_query(const ExactQuery& query, Points& points, std::size_t index) const;

  /// Converts an exact score to the squared distance in the transformed space. Under `poincare`, the result
  /// includes the row's weight.
  float score_to_distance(const ExactQuery& query, float score) const {
    if (metric_ == Metric::kCosine) return 2 - 2 * score;
    if (metric_ == Metric::kPoincare) {
      const double root = std::sinh(score / -2.0);
      return static_cast<float>(root * std::abs(root) * (1 - query.norm * query.norm));
    }
    const double scaled = score / unit_norm_;
    if (metric_ == Metric::kDot) return static_cast<float>(2 - 2 * scaled / query.norm);
    return static_cast<float>(-scaled * std::abs(scaled));
  }

 private:
  /// Applies the transform to `values` in place, except for centering. Returns false if the norm is out of
  /// range.
  bool scale_row(std::span<float> values) const;
  void store_centered(std::span<float> values, Points& points, std::size_t index) const;

  Metric metric_;
  std::size_t dimension_;
  /// The norm that is scaled to 1: the maximum row norm under `dot`, and a sample's median under `euclidean`.
  double unit_norm_ = 1;
  MaybeOwnedArray<float> center_;
};

}  // namespace corymb::vec
