// The default search reaches the requested recall on difficult data and queries.

#include "tests/support/vector_fixtures.hpp"

namespace corymb::testing {
namespace {

constexpr std::size_t kQueryCount = 200;
constexpr Method kAnnMethods[] = {Method::kHnsw, Method::kIvf, Method::kNgt};

/// Recall does not depend on the SIMD level, so the tests run only at AVX2.
bool is_tested_level() { return simd::level() == simd::Level::kAvx2; }

Vectors make_normal_vectors(vec::Random& random, std::size_t count, std::size_t dimension) {
  Vectors vectors(count);
  for (Vector& vector : vectors) vector = make_normal_vector(random, dimension);
  return vectors;
}

/// Returns `copy_count` consecutive noisy copies of each of `centers`.
Vectors make_noisy_copies(vec::Random& random, const Vectors& centers, std::size_t copy_count,
                          double deviation) {
  Vectors vectors;
  for (const Vector& center : centers) {
    for (std::size_t i = 0; i < copy_count; ++i) {
      Vector& vector = vectors.emplace_back(make_normal_vector(random, center.size(), deviation));
      std::ranges::transform(vector, center, vector.begin(), std::plus{});
    }
  }
  return vectors;
}

/// Checks the mean recall at several targets for k of 1, 10 and 100, that a higher target never lowers it,
/// and that at most 1% of the queries miss half of their top 10.
void check_recall(const std::vector<const TestColumn*>& columns, const Vectors& queries,
                  const DocFilter& filter = {}) {
  const auto ground_truth = search_columns(columns, queries, 100, {.min_score = {}, .exact = true}, filter);
  for (const std::size_t k : {1, 10, 100}) {
    std::size_t previous_hit_count = 0;
    for (const float target : {0.8F, 0.95F, 0.99F}) {
      const auto results = search_columns(columns, queries, k, {.recall = target, .min_score = {}}, filter);
      std::size_t total_hit_count = 0;
      std::size_t failed_query_count = 0;
      for (std::size_t i = 0; i < queries.size(); ++i) {
        const std::size_t hit_count = std::ranges::count_if(
            results[i], [&](const Hit& hit) { return hit.score >= ground_truth[i][k - 1].score; });
        total_hit_count += hit_count;
        failed_query_count += k == 10 && target >= 0.95F && hit_count <= 5 ? 1 : 0;
      }
      const VectorOptions options = columns.front()->options;
      CAPTURE(options.metric);
      CAPTURE(options.method);
      CAPTURE(k);
      CAPTURE(target);
      CHECK(static_cast<float>(total_hit_count) / static_cast<float>(k * queries.size()) >= target);
      CHECK(total_hit_count >= std::exchange(previous_hit_count, total_hit_count));
      CHECK(100 * failed_query_count <= queries.size());
    }
  }
}

TEST_CASE("vector recall holds with near-duplicates and out-of-distribution queries") {
  if (!is_tested_level()) return;
  vec::Random random(1);
  for (const double deviation : {0.1, 1e-6}) {
    for (std::size_t i = 0; i < 3; ++i) {
      const Vectors centers = make_clustered_vectors(900, 200, Metric::kCosine, 2);
      const TestColumn column(make_noisy_copies(random, centers, 10, deviation),
                              {kMetrics[i], kAnnMethods[i], kStorages[i]});
      check_recall({&column}, make_normal_vectors(random, kQueryCount, 200));
    }
  }
}

TEST_CASE("vector recall holds with near-duplicates under poincare") {
  if (!is_tested_level()) return;
  vec::Random random(3);
  const Vectors vectors =
      make_noisy_copies(random, make_clustered_vectors(600, 8, Metric::kPoincare, 4), 10, 1e-5);
  for (const Method method : {Method::kHnsw, Method::kIvf}) {
    const TestColumn column(vectors, {Metric::kPoincare, method, Storage::kFloat32});
    check_recall({&column}, make_clustered_vectors(kQueryCount, 8, Metric::kPoincare, 5, 3));
  }
}

TEST_CASE("vector recall holds under dot with skewed norms") {
  if (!is_tested_level()) return;
  vec::Random random(6);
  Vectors vectors(8000, Vector(64));
  for (Vector& vector : vectors) {
    const double norm = std::exp(make_normal_vector(random, 1)[0]);
    for (float& value : vector) value = static_cast<float>(norm * random.next_double());
  }
  // These queries subtract one vector from another, as `Like` does with a dislike.
  Vectors differences(vectors.begin(), vectors.begin() + kQueryCount);
  for (std::size_t i = 0; i < kQueryCount; ++i)
    std::ranges::transform(differences[i], vectors[kQueryCount + i], differences[i].begin(), std::minus{});
  for (std::size_t i = 0; i < 3; ++i) {
    const TestColumn column(vectors, {Metric::kDot, kAnnMethods[i], kStorages[i]});
    check_recall({&column}, make_normal_vectors(random, kQueryCount, 64));
    check_recall({&column}, differences);
  }
}

TEST_CASE("vector recall holds if the filter excludes whole clusters") {
  if (!is_tested_level()) return;
  constexpr std::size_t kClusterSize = 100;
  vec::Random random(7);
  const Vectors centers = make_normal_vectors(random, kQueryCount, 128);
  const Vectors vectors = make_noisy_copies(random, centers, kClusterSize, 0.7);
  const Vectors queries = make_noisy_copies(random, centers, 1, 0.7);
  for (const Method method : kAnnMethods) {
    const TestColumn column(vectors, {Metric::kCosine, method, Storage::kFloat32});
    for (const DocId stride : {2, 5})
      check_recall({&column}, queries, [&](DocId doc) { return doc / kClusterSize % stride == 0; });
  }
}

TEST_CASE("vector recall holds across segments with deletes") {
  if (!is_tested_level()) return;
  vec::Random random(8);
  const auto make_segment = [&](std::size_t center_count, std::uint64_t seed) {
    return make_noisy_copies(random, make_clustered_vectors(center_count, 96, Metric::kCosine, seed), 10,
                             0.1);
  };
  for (const Method method : kAnnMethods) {
    const TestColumn large(make_segment(900, 9), {Metric::kCosine, method, Storage::kFloat32});
    const TestColumn medium(make_segment(250, 10), large.options, &large);
    const TestColumn small(make_segment(40, 11), large.options, &large);
    check_recall({&large, &medium, &small}, make_normal_vectors(random, kQueryCount, 96),
                 [](DocId doc) { return doc % 7 != 0; });
  }
}

}  // namespace
}  // namespace corymb::testing
