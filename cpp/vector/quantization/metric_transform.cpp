#include "vector/quantization/metric_transform.hpp"

#include <atomic>
#include <cmath>
#include <vector>

#include "vector/store/random.hpp"
#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

constexpr std::size_t kSampleSize = 255;
/// If a query's squared distance from the center exceeds this value, float precision cannot distinguish the
/// query's distances to typical points.
constexpr float kMaxQuerySquaredNorm = 1e8F;
constexpr double kMaxRowNorm = 1e12;
/// Smaller norms are dominated by the rounding error of a point.
constexpr double kMinInvertedNorm = 1e-4;

template <class T>
T find_median(std::vector<T>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void scale_vector(std::span<float> values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
}

}  // namespace

// The center and the Euclidean unit norm are medians, which are robust to outliers.
MetricTransform::MetricTransform(const VectorStore& store)
    : metric_(store.metric()), dimension_(store.dimension()) {
  const Array<Id> sample = Random(0).sample_sorted(store.size(), kSampleSize);
  Array<float> values(width(), 0);
  if (metric_ == Metric::kDot || metric_ == Metric::kEuclidean) {
    std::vector<double> norms;
    for (const Id row : metric_ == Metric::kDot ? make_id_range(store.size()) : sample) {
      store.read(row, values.data());
      norms.push_back(compute_norm(values));
    }
    const double unit_norm = metric_ == Metric::kDot ? std::ranges::max(norms) : find_median(norms);
    if (unit_norm > 0) unit_norm_ = unit_norm;
  }
  std::vector<std::vector<float>> values_by_axis(width());
  for (const Id row : sample) {
    values.assign(width(), 0);
    store.read(row, values.data());
    scale_row(values);
    for (std::size_t axis = 0; axis < width(); ++axis) values_by_axis[axis].push_back(values[axis]);
  }
  std::ranges::transform(values_by_axis, values.begin(), find_median<float>);
  center_ = MaybeOwnedArray(std::move(values));
}

MetricTransform::MetricTransform(const SectionReader& in, const VectorStore& store)
    : metric_(store.metric()),
      dimension_(store.dimension()),
      unit_norm_(in.read_value<double>(section_names::kUnitNorm)),
      center_(in.read_array<float>(section_names::kCenter, width())) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  check_integrity(unit_norm_ > 0 && std::ranges::all_of(center_.span(), is_finite),
                  "center of a vector field");
}

void MetricTransform::write(const SectionWriter& out) const {
  out.write_value(section_names::kUnitNorm, unit_norm_);
  center_.write(out, section_names::kCenter);
}

bool MetricTransform::scale_row(std::span<float> values) const {
  const double norm = compute_norm(values) / unit_norm_;
  if (!(norm <= (metric_ == Metric::kDot ? 1 + 1e-6 : kMaxRowNorm)) && metric_ != Metric::kCosine)
    return false;
  scale_vector(values, 1 / (metric_ == Metric::kCosine ? norm : unit_norm_));
  if (metric_ == Metric::kDot)
    values[dimension_] = static_cast<float>(std::sqrt(std::max(0.0, 1 - norm * norm)));
  return true;
}

void MetricTransform::store_centered(std::span<float> values, Points& points, std::size_t index) const {
  for (std::size_t axis = 0; axis < values.size(); ++axis) values[axis] -= center_[axis];
  points.set_point(index, values.data());
}

std::optional<Points> MetricTransform::transform_rows(const VectorStore& store, Ids rows,
                                                      ExecutionContext& context) const {
  Points points(rows.size(), width());
  std::atomic<bool> is_in_range = true;
  context.for_each_block(rows.size(), 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    Array<float> values(width());
    for (std::size_t i = begin; i < end; ++i) {
      std::fill(&values[dimension_ - 1], &values.back() + 1, 0.0F);
      store.read(rows[i], values.data());
      if (!scale_row(values)) is_in_range = false;
      const double norm = metric_ == Metric::kPoincare ? compute_norm(values) : 0;
      store_centered(values, points, i);
      points.get_factors(i).weight = static_cast<float>(1 / std::max(1 - norm * norm, 1e-7));
    }
  });
  if (!is_in_range) return std::nullopt;
  return points;
}

void MetricTransform::invert_points(Points& points, ExecutionContext& context) const {
  context.for_each_block(points.size(), 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    Array<float> values;
    for (std::size_t i = begin; i < end; ++i) {
      values.assign(center_.span().begin(), center_.span().end());
      points.add_scaled_to(i, 1, values.data());
      values[dimension_] = 0;
      scale_vector(values, std::pow(std::max(compute_norm(values), kMinInvertedNorm), -2));
      points.set_point(i, values.data());
    }
  });
}

bool MetricTransform::transform_query(const ExactQuery& query, Points& points, std::size_t index) const {
  thread_local Array<float> values;
  values.resize(width());
  std::fill(std::ranges::copy(query.values, values.begin()).out, values.end(), 0.0F);
  if (metric_ == Metric::kDot || metric_ == Metric::kEuclidean) {
    scale_vector(values, 1 / (metric_ == Metric::kDot ? query.norm : unit_norm_));
  }
  store_centered(values, points, index);
  return points.get_factors(index).squared_norm <= kMaxQuerySquaredNorm;
}

}  // namespace corymb::vec
