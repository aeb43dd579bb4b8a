#include "vector/quantization/quantizer.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "vector/store/random.hpp"
#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

/// A coarse code uses the fewest cache lines whose axes explain this fraction of the residual variance.
constexpr double kTargetExplainedVariance = 0.85;
/// For high-dimensional vectors, the target is twice the fraction of the axes that are kept, but at least
/// this value.
constexpr double kMinExplainedVariance = 0.7;
/// With more cache lines than this, projecting the query takes more time than the shorter codes save.
constexpr std::uint16_t kMaxProjectedLines = 4;
/// A projected code has half as many axes with 4 bits each if that reduces the distortion to this fraction.
/// It must be a clear gain, because the error from discarded axes is less predictable than quantization
/// error.
constexpr double kMaxPreciseDistortionRatio = 0.7;
/// The centroids are projected only if that increases the residuals' mean squared norm by at most this
/// factor.
constexpr double kMaxResidualGrowth = 1.05;
/// The distance to a projected centroid has more rounding error, which matters if the residuals' squared norm
/// is below this fraction of the centroids'.
constexpr double kMinResidualToCentroidRatio = 0.01;
constexpr std::size_t kPcaSampleSize = 8192;
/// The maximum factor by which a code's scale compensates for the variance that projection discards.
constexpr float kMaxProjectionCompensation = 1.5F;
/// Fine codes are built only if a row is at least this many times the size of a fine code, and at least
/// `kMinRowBytesForFineCodes`.
constexpr std::size_t kMinRowToFineCodeRatio = 6;
constexpr std::size_t kMinRowBytesForFineCodes = 768;

Points compute_residuals(const Points& points, const Points& centroids, Ids lists, Ids ids) {
  Points residuals(ids.size(), points.width());
  Array<float> values;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    values.assign(points.width(), 0);
    points.add_scaled_to(ids[i], 1, values.data());
    centroids.add_scaled_to(lists[ids[i]], -1, values.data());
    residuals.set_point(i, values.data());
  }
  return residuals;
}

ScalarQuantizer train_coarse_quantizer(const Points& points, const Panels& centroids, Ids lists,
                                       std::size_t dimension, ExecutionContext& context) {
  const CodeShape full_rank = CodeShape::make_full_rank(dimension);
  const CodeShape max_projected = {std::min<std::uint16_t>(full_rank.line_count - 1, kMaxProjectedLines), 2};
  if (max_projected.line_count == 0 || points.size() < kPcaSampleSize / 2) return {full_rank, {}};
  const PrincipalAxes pca(compute_residuals(points, centroids.unpack(), lists,
                                            Random(0).sample_shuffled(points.size(), kPcaSampleSize)),
                          max_projected.axis_count(), context);
  for (CodeShape shape = {1, 2}; shape.line_count <= max_projected.line_count; ++shape.line_count) {
    const double axis_fraction = static_cast<double>(shape.axis_count()) / static_cast<double>(dimension);
    if (pca.explained_variance[shape.axis_count() - 1] <
        std::clamp(2 * axis_fraction, kMinExplainedVariance, kTargetExplainedVariance))
      continue;
    const auto predict_distortion = [&](CodeShape candidate) {
      return 1 - pca.explained_variance[candidate.axis_count() - 1] * (1 - candidate.relative_distortion());
    };
    const CodeShape precise = {shape.line_count, 4};
    const CodeShape chosen =
        predict_distortion(precise) < kMaxPreciseDistortionRatio * predict_distortion(shape) ? precise
                                                                                             : shape;
    return {chosen, Rotation::make_rotated_basis(pca.axes, chosen.axis_count())};
  }
  return {full_rank, {}};
}

/// Returns the scale at which the dot product of the code with `point` equals the squared norm of `point`,
/// with `list` in its low 16 bits. A query near `point` also resembles it along the discarded axes, so the
/// scale compensates for those axes, up to `kMaxProjectionCompensation`.
float compute_code_scale(const float* point, const ScalarQuantizer::Decoded& decoded, Id list) {
  const std::size_t width = decoded.direction.size();
  const float scale = std::min(compute_dot_product(point, point, width),
                               kMaxProjectionCompensation * decoded.projected_squared_norm) /
                      compute_dot_product(point, decoded.direction.data(), width);
  const auto bits = std::bit_cast<std::uint32_t>(scale > 0x1p-100F && scale < 0x1p100F ? scale : 0x1p-100F);
  return std::bit_cast<float>(((bits + 0x8000 - list) & 0xFFFF0000) | list);
}

/// Encodes blocks of points. It may be called from several threads.
///
/// Let q be the query, x the point, c its centroid, r = x - c the residual, and r' the decoded coarse code.
/// The coarse estimate of |q - x|^2 is |q - c|^2 + (|r|^2 + 2 c.r') - 2 q.r'. It is too high by 2 (q - c).e,
/// where e = r - r', so the error is small if the query is near the centroid. With the decoded fine code e',
/// the fine stage estimates that error as 2 r.e + 2 (q - x).e', and subtracts it.
class Encoder {
 public:
  Encoder(const Quantizer& quantizer, const Points& points, Ids lists)
      : coarse_(quantizer.coarse()),
        fine_(quantizer.fine()),
        points_(points),
        lists_(lists),
        centroids_(quantizer.get_centroids()),
        transposed_basis_(coarse_.rotation().transpose_basis()) {}

  void encode_block(Ids ids, std::uint8_t* coarse_codes, std::uint8_t* fine_codes) const {
    const std::size_t width = points_.width();
    const Points residuals = compute_residuals(points_, centroids_, lists_, ids);
    Points errors(ids.size(), width);
    Array<float> corrections(ids.size());
    Array<float> values(width);
    Array<float> reference(width);
    coarse_.encode(
        residuals, transposed_basis_, coarse_codes,
        [&](std::size_t i, const ScalarQuantizer::Decoded& decoded) {
          const float* direction = decoded.direction.data();
          decode_point(residuals, i, values);
          decode_point(centroids_, lists_[ids[i]], reference);
          const float scale = compute_code_scale(values.data(), decoded, lists_[ids[i]]);
          const float squared_norm = residuals.get_factors(i).squared_norm;
          corrections[i] = 2 * (squared_norm - scale * compute_dot_product(values.data(), direction, width));
          for (std::size_t axis = 0; axis < width; ++axis) values[axis] -= scale * direction[axis];
          errors.set_point(i, values.data());
          write_trailer(coarse_, coarse_codes, i,
                        squared_norm + 2 * scale * compute_dot_product(reference.data(), direction, width),
                        scale);
        });
    if (fine_.shape().line_count == 0) return;
    fine_.encode(errors, {}, fine_codes, [&](std::size_t i, const ScalarQuantizer::Decoded& decoded) {
      decode_point(errors, i, values);
      decode_point(points_, ids[i], reference);
      const float scale = compute_code_scale(values.data(), decoded, 0);
      write_trailer(
          fine_, fine_codes, i,
          2 * scale * compute_dot_product(reference.data(), decoded.direction.data(), width) - corrections[i],
          scale);
    });
  }

 private:
  static void decode_point(const Points& points, std::size_t point, Array<float>& out) {
    std::ranges::fill(out, 0.0F);
    points.add_scaled_to(point, 1, out.data());
  }

  static void write_trailer(const ScalarQuantizer& scalar_quantizer, std::uint8_t* codes, std::size_t index,
                            float bias, float scale) {
    const simd::CodeTrailer trailer = {bias, std::bit_cast<std::uint32_t>(scale)};
    std::memcpy(codes + index * scalar_quantizer.shape().bytes() + scalar_quantizer.shape().level_bytes(),
                &trailer, sizeof trailer);
  }

  const ScalarQuantizer& coarse_;
  const ScalarQuantizer& fine_;
  const Points& points_;
  Ids lists_;
  const Points& centroids_;
  Panels transposed_basis_;
};

}  // namespace

Quantizer::Quantizer(MetricTransform metric_transform, Panels centroids, const Points& points, Ids lists,
                     const VectorStore& store, ExecutionContext& context)
    : metric_transform_(std::move(metric_transform)), centroids_(std::move(centroids)) {
  coarse_ = train_coarse_quantizer(points, centroids_, lists, metric_transform_.dimension(), context);
  const CodeShape full_rank = CodeShape::make_full_rank(metric_transform_.dimension());
  if (store.metric() != Metric::kPoincare &&
      store.row_bytes() >= std::max(kMinRowToFineCodeRatio * full_rank.bytes(), kMinRowBytesForFineCodes))
    fine_ = ScalarQuantizer(full_rank, {});
  if (is_projected()) try_project_centroids(points, lists);
  header_ = {metric_transform_.hash() ^ centroids_.hash() ^ coarse_.rotation().basis().hash(),
             centroids_.size(), coarse_.shape(), fine_.shape(),
             std::bit_cast<std::uint64_t>(measure_distortion(points, lists))};
}

Quantizer::Quantizer(const SectionReader& in, const VectorStore& store)
    : metric_transform_(in, store), header_(in.read_value<Header>(section_names::kQuantizerHeader)) {
  const CodeShape full_rank = CodeShape::make_full_rank(metric_transform_.dimension());
  const CodeShape coarse = header_.coarse;
  const bool is_projected = coarse.line_count > 0 && coarse.line_count < full_rank.line_count &&
                            (coarse.bits == 2 || coarse.bits == 4);
  check_integrity(header_.list_count >= 1 && header_.list_count <= kMaxLists &&
                      (is_projected || coarse == full_rank || coarse == CodeShape{}) &&
                      (header_.fine == CodeShape{} || (header_.fine == full_rank && coarse.line_count > 0)),
                  "shape of vector codes");
  const SectionReader projected_in = in.with_prefix(section_names::kProjectedCentroidsPrefix);
  has_projected_centroids_ = is_projected && projected_in.has(section_names::kValues);
  centroids_ = has_projected_centroids_
                   ? Panels(projected_in, header_.list_count, get_padded_width(coarse.axis_count()))
                   : Panels(in.with_prefix(section_names::kCentroidsPrefix), header_.list_count,
                            metric_transform_.width());
  coarse_ = ScalarQuantizer(coarse, is_projected ? Panels(in.with_prefix(section_names::kBasisPrefix),
                                                          coarse.axis_count(), metric_transform_.width())
                                                 : Panels());
  fine_ = ScalarQuantizer(header_.fine, {});
}

void Quantizer::write(const SectionWriter& out) const {
  metric_transform_.write(out);
  out.write_value(section_names::kQuantizerHeader, header_);
  centroids_.write(out.with_prefix(has_projected_centroids_ ? section_names::kProjectedCentroidsPrefix
                                                            : section_names::kCentroidsPrefix));
  if (const Panels& basis = coarse_.rotation().basis(); basis.size() > 0)
    basis.write(out.with_prefix(section_names::kBasisPrefix));
}

const Points& Quantizer::get_centroids() const {
  return decoded_centroids_->get([&] {
    return has_projected_centroids_ ? decode_projected_centroids(centroids_) : centroids_.unpack();
  });
}

Points Quantizer::decode_projected_centroids(const Panels& projected) const {
  Array<float> values(projected.size() * metric_transform_.width());
  coarse_.rotation().transpose_basis().compute_products(projected.unpack(), make_id_range(projected.size()),
                                                        values.data());
  Points centroids(projected.size(), metric_transform_.width());
  centroids.set_all_points(values);
  return centroids;
}

void Quantizer::try_project_centroids(const Points& points, Ids lists) {
  const Points original = centroids_.unpack();
  const std::size_t axis_count = coarse_.shape().axis_count();
  Array<float> values(original.size() * axis_count);
  coarse_.rotation().apply(original, make_id_range(original.size()), values.data());
  Points coefficients(original.size(), get_padded_width(axis_count));
  coefficients.set_all_points(values);
  const Points projected = decode_projected_centroids(Panels::pack(coefficients));

  const Array<Id> sample = Random(0).sample_sorted(points.size(), kPcaSampleSize / 8);
  const auto sum_squared_norms = [](const Points& vectors) {
    double sum = 0;
    for (std::size_t i = 0; i < vectors.size(); ++i) sum += vectors.get_factors(i).squared_norm;
    return sum;
  };
  const double original_sum = sum_squared_norms(compute_residuals(points, original, lists, sample));
  const double projected_sum = sum_squared_norms(compute_residuals(points, projected, lists, sample));
  const double centroid_sum =
      sum_squared_norms(original) * static_cast<double>(sample.size()) / static_cast<double>(original.size());
  if (projected_sum > kMaxResidualGrowth * original_sum ||
      original_sum < kMinResidualToCentroidRatio * centroid_sum)
    return;
  Array<float> squared_norms(projected.size());
  for (std::size_t i = 0; i < projected.size(); ++i) squared_norms[i] = projected.get_factors(i).squared_norm;
  centroids_ = Panels::pack(coefficients, squared_norms);
  has_projected_centroids_ = true;
}

// Estimates the mean squared error of the coarse codes on a sample, as the variance that projection discards
// plus a fraction of the variance that it keeps.
double Quantizer::measure_distortion(const Points& points, Ids lists) const {
  const Points residuals = compute_residuals(points, get_centroids(), lists,
                                             Random(0).sample_sorted(points.size(), Panels::kBlockSize));
  const std::size_t axis_count = coarse_.shape().axis_count();
  Array<float> rotated(residuals.size() * axis_count);
  if (axis_count > 0) coarse_.rotation().apply(residuals, make_id_range(residuals.size()), rotated.data());
  double sum = axis_count > 0 ? (coarse_.shape().relative_distortion() - 1) *
                                    compute_dot_product(rotated.data(), rotated.data(), rotated.size())
                              : 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) sum += residuals.get_factors(i).squared_norm;
  return sum / static_cast<double>(residuals.size());
}

bool Quantizer::is_suitable_for(const Points& points, Ids lists) const {
  return measure_distortion(points, lists) <= 2 * std::bit_cast<double>(header_.distortion);
}

Codes Quantizer::encode(const Points& points, Ids lists, Ids order, ExecutionContext& context) const {
  Array<std::uint8_t> coarse(order.size() * header_.coarse.bytes());
  Array<std::uint8_t> fine(order.size() * header_.fine.bytes());
  if (coarse.empty()) return {};
  const Encoder encoder(*this, points, lists);
  context.for_each_block(order.size(), Panels::kBlockSize,
                         [&](std::size_t begin, std::size_t end, std::size_t) {
                           encoder.encode_block(order.subspan(begin, end - begin),
                                                coarse.data() + begin * header_.coarse.bytes(),
                                                fine.data() + begin * header_.fine.bytes());
                         });
  Array<float> weights;
  if (metric_transform_.metric() == Metric::kPoincare) {
    for (const Id point : order) weights.push_back(points.get_factors(point).weight);
  }
  return {MaybeOwnedArray(std::move(coarse)), MaybeOwnedArray(std::move(fine)),
          MaybeOwnedArray(std::move(weights))};
}

void Quantizer::prepare(std::span<const ExactQuery> queries, std::span<PreparedQuery> out) const {
  thread_local Points points;
  thread_local Array<float> scratch;
  points.reshape(queries.size(), metric_transform_.width());
  const Ids ids = get_id_range(queries.size());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    out[i].is_usable_ = metric_transform_.transform_query(queries[i], points, i);
  }
  const auto quantize_queries = [&](const ScalarQuantizer& scalar_quantizer,
                                    QuantizedQuery PreparedQuery::* quantized_query) {
    const std::size_t axis_count = scalar_quantizer.shape().axis_count();
    const std::span rotated(ensure_scratch_size(scratch, queries.size() * axis_count),
                            queries.size() * axis_count);
    if (axis_count == 0) return rotated;
    scalar_quantizer.rotation().apply(points, ids, rotated.data());
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (!scalar_quantizer.quantize_query(&rotated[i * axis_count], out[i].*quantized_query))
        out[i].is_usable_ = false;
    }
    return rotated;
  };
  quantize_queries(fine_, &PreparedQuery::fine_);
  const std::span<const float> rotated = quantize_queries(coarse_, &PreparedQuery::coarse_);
  thread_local Points projections;
  if (is_projected()) {
    projections.reshape(queries.size(), get_padded_width(coarse_.shape().axis_count()));
    projections.set_all_points(rotated);
  }
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const float squared_norm = points.get_factors(i).squared_norm;
    out[i].discarded_squared_norm_ =
        is_projected()
            ? std::fdim(squared_norm, std::exchange(projections.get_factors(i).squared_norm, squared_norm))
            : 0;
  }
  centroids_.for_each_distance_row(has_projected_centroids_ ? projections : points, ids, scratch,
                                   [&](std::size_t i, const float* distances) {
                                     out[i].set_centroid_distances({distances, centroids_.size()});
                                   });
}

}  // namespace corymb::vec
