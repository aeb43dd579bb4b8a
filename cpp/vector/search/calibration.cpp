#include "vector/search/calibration.hpp"

#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

#include "vector/search/exact_scan.hpp"
#include "vector/search/segment_plan.hpp"
#include "vector/store/random.hpp"

namespace corymb::vec {
namespace {

/// The first `kMixtureCount` queries are mixtures, and the others are displaced rows.
constexpr std::size_t kMixtureCount = 192;
constexpr std::size_t kQueryCount = kMixtureCount + 96;
constexpr std::size_t kQueryBlockSize = 48;
constexpr std::size_t kNeighborCount = 10;
/// The numbers of vectors in a mixture. The queries alternate between them.
constexpr int kMixtureSizes[] = {2, 12};
/// A displaced row is easier than a real query, because its source is among its neighbors.
constexpr float kMinDisplacedRecall = 0.965F;
constexpr int kMeanSampleSize = 256;
constexpr float kExponents[] = {1, 1.1F, 1.25F, 1.5F, 1.75F, 2, 2.5F, 3};
/// A search finds either all or none of a group of near-duplicates, so each miss loses most of a result. If
/// over a quarter of the mixtures have such a group at the top, calibration starts from these values, which
/// keep those failures below 1%.
constexpr StoppingCalibration kNearDuplicateCalibration = {1.25F, -7.5F};
/// Two rows are near-duplicates if their squared distance is below this fraction of their squared distance
/// from the query.
constexpr float kNearDuplicateDistanceRatio = 0.1F;

class QueryGenerator {
 public:
  explicit QueryGenerator(const VectorStore& store)
      : store_(store), mean_(get_padded_width(store.dimension()), 0) {
    for (int i = 0; i < kMeanSampleSize; ++i) add_random_row(mean_, 1.0 / kMeanSampleSize);
  }

  /// Returns a mixture of `row_count` random rows, scaled about the mean to have the variance of a row.
  ExactQuery generate_mixture(int row_count) {
    const double root = std::sqrt(row_count);
    Array<float> values = mean_;
    for (float& value : values) value = static_cast<float>(value * (1 - root));
    for (int i = 0; i < row_count; ++i) add_random_row(values, 1 / root);
    return make_query(values);
  }

  /// Returns a row, displaced by the difference of two rows of the same cluster. It resembles a new row from
  /// the same distribution.
  ExactQuery generate_displaced_row(const NodeMap& nodes) {
    constexpr Id kClusterSize = 32;
    const Id first_node = random_.next_below(nodes.size());
    Array<float> values(mean_.size(), 0);
    for (const double factor : {1.0, 0.7, -0.7}) {
      const Id node = (first_node + random_.next_below(kClusterSize)) % static_cast<Id>(nodes.size());
      add_row(values, nodes.get_first_row(node), factor);
    }
    return make_query(values);
  }

 private:
  ExactQuery make_query(Array<float>& values) {
    if (find_vector_error(values, store_.metric()))
      store_.read(random_.next_below(store_.size()), values.data());
    ExactQuery query;
    query.set(std::span(values).first(store_.dimension()), store_.metric());
    return query;
  }

  void add_random_row(Array<float>& sums, double factor) {
    add_row(sums, random_.next_below(store_.size()), factor);
  }

  void add_row(Array<float>& sums, Id row, double factor) const {
    Array<float> values(sums.size());
    store_.read(row, values.data());
    // Under `cosine` and `dot`, only the direction of a query affects the ranking.
    const double norm =
        store_.metric() == Metric::kCosine || store_.metric() == Metric::kDot ? compute_norm(values) : 1;
    for (std::size_t axis = 0; norm > 0 && axis < sums.size(); ++axis)
      sums[axis] += static_cast<float>(factor * values[axis] / norm);
  }

  const VectorStore& store_;
  Random random_{0};
  Array<float> mean_;
};

/// Returns the exact top `kNeighborCount` rows of each query.
std::vector<std::vector<Key>> find_true_neighbors(const VectorStore& store,
                                                  std::span<const ExactQuery> queries,
                                                  ExecutionContext& context) {
  const Array<Id> rows = make_id_range(store.size());
  std::vector<std::vector<Key>> neighbors(queries.size());
  context.for_each_block(
      queries.size(), kQueryBlockSize, [&](std::size_t begin, std::size_t end, std::size_t) {
        std::vector<TopKCollector> collectors(end - begin);
        for (TopKCollector& collector : collectors) collector.reset(kNeighborCount, -kInfinity);
        scan_exact(store, rows, queries.subspan(begin, end - begin), collectors);
        for (std::size_t i = begin; i < end; ++i)
          std::ranges::copy(collectors[i - begin].sort_results(), std::back_inserter(neighbors[i]));
      });
  return neighbors;
}

/// Returns whether the first and the middle one of `neighbors` are near-duplicates.
bool has_near_duplicates(const VectorStore& store, const MetricTransform& transform, const ExactQuery& query,
                         std::span<const Key> neighbors) {
  const Id rows[] = {get_key_id(neighbors.front()), get_key_id(neighbors[kNeighborCount / 2 - 1])};
  // Identical rows share a node.
  if (store.are_rows_equal(rows[0], rows[1])) return false;
  float distance = transform.score_to_distance(query, TopKCollector::get_key_score(neighbors.front()));
  // Under `dot`, the distance mostly reflects the largest norm, so the squared score sets the scale instead.
  if (store.metric() == Metric::kDot) distance = (1 - distance / 2) * (1 - distance / 2);
  ExecutionContext serial_context;
  const Points points = transform.transform_rows(store, rows, serial_context).value();
  constexpr Id kSecondPoint = 1;
  Array<float> scratch;
  return points.compute_distances_to(0, {&kSecondPoint, 1}, scratch).front() <
         kNearDuplicateDistanceRatio * distance;
}

}  // namespace

void calibrate_index(const VectorStore& store, AnnIndex& index, Method method, ExecutionContext& context) {
  const NearOptions options;
  SegmentPlan plan;
  plan.initialize({store, &index, nullptr, method}, nullptr, store.size(), store.size(), options,
                  kNeighborCount);
  if (plan.quantizer() == nullptr) return;
  QueryGenerator generator(store);
  std::vector<ExactQuery> queries;
  queries.reserve(kQueryCount);
  for (std::size_t i = 0; i < kMixtureCount; ++i)
    queries.push_back(generator.generate_mixture(kMixtureSizes[i % std::size(kMixtureSizes)]));
  while (queries.size() < kQueryCount) queries.push_back(generator.generate_displaced_row(index.nodes));
  const std::vector<std::vector<Key>> neighbors = find_true_neighbors(store, queries, context);
  std::size_t near_duplicate_count = 0;
  for (std::size_t i = 0; i < kMixtureCount; ++i)
    near_duplicate_count +=
        has_near_duplicates(store, index.quantizer.metric_transform(), queries[i], neighbors[i]) ? 1 : 0;
  std::vector<PreparedQuery> prepared(kQueryCount);
  index.quantizer.prepare(queries, prepared);

  if (4 * near_duplicate_count > kMixtureCount) index.calibration = kNearDuplicateCalibration;
  for (const float exponent : kExponents) {
    if (exponent < index.calibration.exponent) continue;
    index.calibration.exponent = exponent;
    std::vector<std::ptrdiff_t> found_counts(kQueryCount);
    context.for_each_block(
        kQueryCount, kQueryBlockSize, [&](std::size_t begin, std::size_t end, std::size_t) {
          TopKCollector collector;
          for (std::size_t i = begin; i < end; ++i) {
            collector.reset(kNeighborCount, -kInfinity);
            plan.search(queries[i], prepared[i], collector);
            found_counts[i] = std::ranges::count_if(collector.sort_results(), [&](Key key) {
              return TopKCollector::get_key_score(key) >= TopKCollector::get_key_score(neighbors[i].back());
            });
          }
        });
    const auto compute_recall = [&](std::size_t begin, std::size_t end) {
      return static_cast<float>(std::reduce(&found_counts[begin], &found_counts[end - 1] + 1)) /
             static_cast<float>((end - begin) * kNeighborCount);
    };
    if (compute_recall(0, kMixtureCount) >= options.recall &&
        compute_recall(kMixtureCount, kQueryCount) >= kMinDisplacedRecall)
      return;
  }
}

}  // namespace corymb::vec
