#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/execution_context.hpp"
#include "runtime/lazy.hpp"
#include "vector/quantization/metric_transform.hpp"
#include "vector/quantization/prepared_query.hpp"

namespace corymb::vec {

/// The coarse and the fine code of each node. Either array may be empty.
struct Codes {
  MaybeOwnedArray<std::uint8_t> coarse;
  MaybeOwnedArray<std::uint8_t> fine;
  /// The weight of each node (see MetricTransform). Empty unless there are codes and the metric is
  /// `poincare`.
  MaybeOwnedArray<float> weights;
};

/// A two-stage residual quantizer, trained on one segment's vectors.
///
/// Each point belongs to the inverted list of its nearest k-means centroid. Its coarse code holds the rotated
/// residual from that centroid, with a scale that makes distance estimates unbiased, as in RaBitQ (Gao and
/// Long, 2024). Encoding residuals keeps the members of a tight cluster distinguishable. Unlike RaBitQ, the
/// code has 2 or 4 bits per axis, and may keep only the leading principal components.
///
/// The fine code encodes the error of the coarse code. It rejects most candidates before their rows are read.
class Quantizer {
 public:
  static constexpr std::size_t kMaxLists = 65536;

  /// `centroids` must be packed. `lists[i]` is the index of the centroid nearest to point `i`.
  Quantizer(MetricTransform metric_transform, Panels centroids, const Points& points, Ids lists,
            const VectorStore& store, ExecutionContext& context);
  Quantizer(const SectionReader& in, const VectorStore& store);
  void write(const SectionWriter& out) const;

  const MetricTransform& metric_transform() const { return metric_transform_; }
  std::size_t list_count() const { return header_.list_count; }
  /// Decodes the centroids on the first call.
  const Points& get_centroids() const;
  std::size_t byte_size() const { return centroids_.byte_size() + coarse_.rotation().basis().byte_size(); }

  /// Its shape has `line_count` 0 if the segment has no codes and its rows are scored directly. Format
  /// version 1 wrote such segments for low dimensions and under `poincare`.
  const ScalarQuantizer& coarse() const { return coarse_; }
  /// Returns whether the coarse codes keep only the leading principal components.
  bool is_projected() const { return coarse_.rotation().basis().size() > 0; }
  /// Its shape has `line_count` 0 if a row is not much larger than a fine code would be.
  const ScalarQuantizer& fine() const { return fine_; }

  /// Returns whether queries that were prepared by this quantizer are also valid for `other`.
  bool is_same_as(const Quantizer& other) const { return header_ == other.header_; }

  /// Returns whether the distortion on `points` is at most twice the distortion on the training data.
  bool is_suitable_for(const Points& points, Ids lists) const;

  /// Returns the codes of all points, such that code `i` encodes point `order[i]`.
  Codes encode(const Points& points, Ids lists, Ids order, ExecutionContext& context) const;

  void prepare(std::span<const ExactQuery> queries, std::span<PreparedQuery> out) const;

 private:
  struct Header {
    /// A hash of the trained parameters.
    std::uint64_t fingerprint;
    std::uint64_t list_count;
    CodeShape coarse;
    CodeShape fine;
    /// The result of `measure_distortion` on the training data. It is stored as the bits of a double, so that
    /// headers compare exactly.
    std::uint64_t distortion;

    bool operator==(const Header&) const = default;
  };

  double measure_distortion(const Points& points, Ids lists) const;
  /// Replaces the centroids with their projections, unless that would noticeably lengthen the residuals.
  void try_project_centroids(const Points& points, Ids lists);
  Points decode_projected_centroids(const Panels& projected) const;

  MetricTransform metric_transform_;
  Header header_{};
  /// If `has_projected_centroids_`, each centroid is a linear combination of the coarse codes' axes, and
  /// `centroids_` holds the coefficients. Comparing them with the projected query reads far fewer bytes.
  Panels centroids_;
  bool has_projected_centroids_ = false;
  std::shared_ptr<Lazy<Points>> decoded_centroids_ = std::make_shared<Lazy<Points>>();
  ScalarQuantizer coarse_;
  ScalarQuantizer fine_;
};

}  // namespace corymb::vec
