#include <deque>

#include "tests/support/vector_fixtures.hpp"

namespace corymb::testing {
namespace {

constexpr NearOptions kGraphSearchOptions = {.ef = 24, .min_score = {}};

/// Every seventh document has no vector, and every fiftieth duplicates the previous document's vector.
const TestColumn& get_large_column() {
  static const TestColumn column = [] {
    Vectors vectors = make_clustered_vectors(5100, 48, Metric::kCosine, 1);
    for (std::size_t doc = 50; doc < vectors.size(); doc += 50) vectors[doc] = vectors[doc - 1];
    for (std::size_t doc = 0; doc < vectors.size(); doc += 7) vectors[doc].clear();
    return build_column_capped_at_avx2(vectors, {});
  }();
  return column;
}

TEST_CASE("vector exact search matches the brute-force reference") {
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kStorages) {
      for (const std::size_t dimension : {1, 3, 97}) {
        const TestColumn column(make_clustered_vectors(200, dimension, metric, 2),
                                {metric, Method::kExact, storage});
        const Vectors queries = make_clustered_vectors(9, dimension, metric, 3);
        REQUIRE(measure_recall({&column}, queries, 7) == 1);
        REQUIRE(measure_recall({&column}, {queries[0]}, 500, {}, [](DocId doc) { return doc % 3 == 0; }) ==
                1);
        // A batch uses lower-bound pruning and a single query does not, but their results must be equal.
        const auto is_same_hit = [](const Hit& a, const Hit& b) {
          return a.doc == b.doc && a.score == b.score;
        };
        REQUIRE(std::ranges::equal(search_columns({&column}, queries, 7)[4],
                                   search_columns({&column}, {queries[4]}, 7)[0], is_same_hit));
      }
    }
  }
}

TEST_CASE("vector single-row and batch scores are identical") {
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kStorages) {
      for (const std::size_t dimension : {3, 32, 97}) {
        const TestColumn column(make_clustered_vectors(90, dimension, metric, 2),
                                {metric, Method::kExact, storage});
        const vec::VectorStore& store = column.column->store();
        const Array<vec::Id> rows = vec::Random(3).sample_shuffled(90, 83);
        vec::ExactQuery query;
        query.set(make_clustered_vectors(1, dimension, metric, 3)[0], metric);
        std::vector<float> scores(rows.size());
        store.score(query, rows, vec::VectorStore::Prefetch::kEnabled, scores.data());
        for (std::size_t i = 0; i < rows.size(); ++i) REQUIRE(scores[i] == store.score(query, rows[i]));
      }
    }
  }
}

TEST_CASE("vector scores are correct at extreme magnitudes") {
  for (const Metric metric : {Metric::kCosine, Metric::kEuclidean}) {
    for (const Storage storage : kStorages) {
      for (const float magnitude : {1e-36F, 1e-20F, 1e20F, 1e36F}) {
        Vectors vectors = make_clustered_vectors(140, 5, metric, 4);
        for (Vector& vector : vectors)
          std::ranges::for_each(vector, [&](float& value) { value *= magnitude; });
        const TestColumn column(vectors, {metric, Method::kHnsw, storage});
        REQUIRE(measure_recall({&column}, {vectors.begin(), vectors.begin() + 8}, 3) == 1);
      }
    }
  }
}

TEST_CASE("vector storage quantization is idempotent") {
  for (const Metric metric : kMetrics) {
    for (const Storage storage : kStorages) {
      const Vectors vectors = make_clustered_vectors(50, 33, metric, 5);
      const TestColumn stored(vectors, {metric, Method::kHnsw, storage});
      REQUIRE(TestColumn(stored.rows, stored.options).rows == stored.rows);
      for (std::size_t i = 0; i < vectors.size(); ++i) {
        REQUIRE(!find_vector_error(stored.rows[i], metric));
        REQUIRE(compute_reference_score(Metric::kCosine, vectors[i], stored.rows[i]) >
                (storage == Storage::kInt8 ? 0.999 : 0.999999));
      }
    }
  }
}

TEST_CASE("vector every metric and method reaches its recall") {
  struct Case {
    VectorOptions options;
    std::size_t dimension;
  };
  constexpr Case kCases[] = {{{Metric::kDot, Method::kHnsw, Storage::kFloat16}, 40},
                             {{Metric::kEuclidean, Method::kNgt, Storage::kInt8}, 40},
                             {{Metric::kPoincare, Method::kHnsw, Storage::kFloat32}, 8},
                             {{Metric::kCosine, Method::kIvf, Storage::kFloat32}, 130}};
  static std::deque<TestColumn> columns;
  for (std::size_t i = 0; i < std::size(kCases); ++i) {
    const auto [options, dimension] = kCases[i];
    if (i == columns.size())
      columns.push_back(build_column_capped_at_avx2(
          make_clustered_vectors(kGraphVectorCount, dimension, options.metric, 6), options));
    const Vectors queries = make_clustered_vectors(30, dimension, options.metric, 7);
    REQUIRE(measure_recall({&columns[i]}, queries, 10) >= 0.95);
    REQUIRE(measure_recall({&columns[i]}, queries, 10, {.ef = 64, .min_score = {}}) >= 0.95);
    REQUIRE(measure_recall({&columns[i]}, queries, 100, {.recall = 0.99F, .min_score = {}}) >= 0.99);
  }
}

TEST_CASE("vector fine codes have a lower error than coarse codes, and predict it") {
  static const TestColumn column = [] {
    // The last dimensions have a low variance, so that the coarse codes use a PCA projection.
    Vectors vectors = make_clustered_vectors(kGraphVectorCount, 250, Metric::kEuclidean, 16);
    for (Vector& vector : vectors)
      std::for_each(vector.begin() + 200, vector.end(), [](float& value) { value /= 4; });
    return build_column_capped_at_avx2(vectors, {Metric::kEuclidean, Method::kIvf, Storage::kFloat32});
  }();
  const vec::AnnIndex& index = *column.column->index();
  const vec::Quantizer& quantizer = index.quantizer;
  REQUIRE(quantizer.coarse().shape().line_count == 1);
  REQUIRE(quantizer.fine().shape().line_count == 2);
  vec::ExactQuery query;
  vec::PreparedQuery prepared;
  query.set(make_clustered_vectors(1, 250, Metric::kEuclidean, 17)[0], Metric::kEuclidean);
  quantizer.prepare({&query, 1}, {&prepared, 1});
  const Array<vec::Id> nodes = vec::make_id_range(kGraphVectorCount + simd::kPanelSize);
  Array<float> distances(nodes.size());
  Array<float> corrections(nodes.size());
  Array<float> standard_errors(nodes.size());
  const auto estimate_distances = simd::vector_kernels().estimate_distances;
  estimate_distances(quantizer.coarse().make_table(index.codes.coarse.data()), prepared.coarse(),
                     nodes.data(), kGraphVectorCount, distances.data(), standard_errors.data());
  // The mean distance to a node is about twice the variance, which is scaled to 1.
  estimate_distances(quantizer.fine().make_table(index.codes.fine.data()), prepared.fine(2), nodes.data(),
                     kGraphVectorCount, corrections.data(), standard_errors.data());
  double coarse_sum = 0;
  double fine_sum = 0;
  double predicted_sum = 0;
  for (vec::Id node = 0; node < kGraphVectorCount; ++node) {
    const float score = column.column->store().score(query, index.nodes.get_first_row(node));
    const float error = quantizer.metric_transform().score_to_distance(query, score) - distances[node];
    coarse_sum += std::pow(error, 2);
    fine_sum += std::pow(error - corrections[node], 2);
    predicted_sum += std::pow(standard_errors[node], 2);
  }
  REQUIRE(std::sqrt(coarse_sum / kGraphVectorCount) < 0.05);
  REQUIRE(std::sqrt(fine_sum / coarse_sum) < 0.4);
  REQUIRE(std::abs(std::sqrt(fine_sum / predicted_sum) - 1) < 0.2);
}

TEST_CASE("vector filters preserve recall and the hit count") {
  const TestColumn& column = get_large_column();
  const Vectors queries = make_clustered_vectors(20, 48, Metric::kCosine, 8);
  for (const DocId stride : {1, 2, 10, 60, 1500, 10000}) {
    REQUIRE(measure_recall({&column}, queries, 10, {}, [&](DocId doc) { return (doc + 1) % stride == 0; }) >=
            0.95);
  }
  REQUIRE(measure_recall({&column}, queries, 10, kGraphSearchOptions,
                         [](DocId doc) { return doc % 4 != 0; }) >= 0.9);
  for (const double max_score : {0.5, 0.0, -0.2}) {
    double sum = 0;
    for (const Vector& query : queries) {
      const auto is_far = [&](DocId doc) {
        return !column.rows[doc].empty() &&
               compute_reference_score(Metric::kCosine, query, column.rows[doc]) < max_score;
      };
      sum += measure_recall({&column}, {query}, 10, kGraphSearchOptions, is_far);
    }
    REQUIRE(sum / 20 >= 0.95);
  }
}

TEST_CASE("vector min_score excludes hits with lower scores") {
  const Vectors query = make_clustered_vectors(1, 48, Metric::kCosine, 9);
  const float fifth_score =
      search_columns({&get_large_column()}, query, 5, {.min_score = {}, .exact = true})[0].back().score;
  REQUIRE(search_columns({&get_large_column()}, query, 100, {.min_score = fifth_score})[0].size() == 5);
  REQUIRE(search_columns({&get_large_column()}, query, 100, {.min_score = 2.0F})[0].empty());
  REQUIRE(search_columns({&get_large_column()}, query, 3000, {.min_score = fifth_score})[0].size() == 5);
  REQUIRE(search_columns({&get_large_column()}, query, 3000, {.min_score = -1.0F})[0].size() == 3000);
}

TEST_CASE("vector small segments reuse the quantizer only for similar data") {
  const TestColumn& large = get_large_column();
  const TestColumn similar(make_clustered_vectors(1200, 48, Metric::kCosine, 10), {}, &large);
  const TestColumn tiny(make_clustered_vectors(3, 48, Metric::kCosine, 11), {}, &large);
  const TestColumn dissimilar(make_clustered_vectors(300, 48, Metric::kCosine, 12, 50), {}, &large);
  REQUIRE(similar.column->index()->quantizer.is_same_as(large.column->index()->quantizer));
  REQUIRE(tiny.column->index() == nullptr);
  REQUIRE(dissimilar.column->index() == nullptr);
  const Vectors queries = make_clustered_vectors(70, 48, Metric::kCosine, 13);
  REQUIRE(measure_recall({&large, &similar, &dissimilar, &tiny}, queries, 10, {},
                         [](DocId doc) { return doc % 9 != 0; }) >= 0.95);
  REQUIRE(measure_recall({&similar}, queries, 10) >= 0.95);
}

TEST_CASE("vector graph layers each reach all their nodes in tight clusters") {
  static const TestColumn column = [] {
    Vectors vectors = make_clustered_vectors(kGraphVectorCount, 40, Metric::kEuclidean, 14, 0.01);
    vectors[77] = Vector(40, 300);
    return build_column_capped_at_avx2(vectors, {Metric::kEuclidean, Method::kHnsw, Storage::kFloat32});
  }();
  const vec::Graph& graph = *column.column->index()->graph;
  REQUIRE(graph.layers().size() == 2);
  for (std::size_t level = 0; level < graph.layers().size(); ++level) {
    const std::size_t stride = std::size_t{1} << (level * vec::Graph::kLevelShift);
    DocSet visited = DocSet::make_empty(graph.size());
    for (std::vector<vec::Id> stack = {0}; !stack.empty();) {
      const vec::Id node = stack.back();
      stack.pop_back();
      if (visited.contains(node)) continue;
      REQUIRE(node % stride == 0);
      visited.insert(node);
      const vec::Ids neighbors = graph.layers()[level].get_neighbors(node);
      stack.insert(stack.end(), neighbors.begin(), neighbors.end());
    }
    REQUIRE(visited.count() == (kGraphVectorCount + stride - 1) / stride);
  }
  const auto results = search_columns({&column}, {column.rows.begin(), column.rows.begin() + 300}, 1);
  for (DocId doc = 0; doc < results.size(); ++doc) REQUIRE(results[doc][0].doc == doc);
}

TEST_CASE("vector upper layers are navigable on their own") {
  if (simd::level() != simd::Level::kAvx2) return;
  // Layer 2 exists if it has at least as many nodes as there are lists.
  constexpr std::size_t kRowCount = 67000;
  vec::Random random(20);
  Vectors vectors(kRowCount);
  for (Vector& vector : vectors) vector = make_normal_vector(random, 6);
  const TestColumn column(vectors, {.metric = Metric::kEuclidean, .m = 12, .ef_construction = 40});
  const vec::AnnIndex& index = *column.column->index();
  REQUIRE(index.graph->layers().size() == 3);
  REQUIRE(index.graph->layers()[0].degree() == 24);
  for (const std::size_t level : {1, 2}) {
    const vec::Graph::Layer& layer = index.graph->layers()[level];
    REQUIRE(layer.degree() == 12);
    const vec::Id stride = 1U << (level * vec::Graph::kLevelShift);
    std::size_t arrival_count = 0;
    for (int i = 0; i < 100; ++i) {
      const vec::Id target = random.next_below(kRowCount / stride) * stride;
      const auto get_score = [&](vec::Id node) {
        return compute_reference_score(Metric::kEuclidean, vectors[index.nodes.get_first_row(target)],
                                       vectors[index.nodes.get_first_row(node)]);
      };
      vec::Id node = 0;
      for (vec::Id next = 0; next = std::ranges::max(layer.get_neighbors(node), {}, get_score),
                   get_score(next) > get_score(node);)
        node = next;
      arrival_count += node == target ? 1 : 0;
    }
    REQUIRE(arrival_count >= 90);
  }
  REQUIRE(measure_recall({&column}, {vectors.begin(), vectors.begin() + 20}, 10) >= 0.95);
}

TEST_CASE("vector k-d tree returns the hits of an exact scan") {
  const auto is_same_hit = [](const Hit& a, const Hit& b) { return a.doc == b.doc && a.score == b.score; };
  for (std::size_t i = 0; i < 12; ++i) {
    const Metric metric = kMetrics[i % 4];
    const std::size_t dimension = 1 + i % 5;
    Vectors vectors = make_clustered_vectors(900, dimension, metric, 18);
    for (std::size_t doc = 3; doc < vectors.size(); doc += 3) vectors[doc] = vectors[doc / 30];
    for (std::size_t doc = 40; doc < vectors.size(); doc += 11) vectors[doc].clear();
    const TestColumn column(vectors, {metric, Method::kHnsw, kStorages[i % 3]});
    REQUIRE(column.column->tree() != nullptr);
    const Vectors queries = make_clustered_vectors(5, dimension, metric, 19, 1.5);
    for (const DocFilter& filter : {DocFilter(), DocFilter([](DocId doc) { return doc % 2 == 0; })}) {
      for (const std::size_t k : {1, 25}) {
        const auto expected = search_columns({&column}, queries, k, {.min_score = {}, .exact = true}, filter);
        const auto actual = search_columns({&column}, queries, k, {}, filter);
        for (std::size_t query = 0; query < queries.size(); ++query)
          REQUIRE(std::ranges::equal(actual[query], expected[query], is_same_hit));
        const auto in_range =
            search_columns({&column}, {queries[0]}, k, {.min_score = expected[0].back().score}, filter);
        REQUIRE(std::ranges::equal(in_range[0], expected[0], is_same_hit));
      }
    }
  }
}

TEST_CASE("vector builds do not depend on the thread count") {
  // One SIMD level is sufficient, because all levels share the parallel build code.
  if (simd::level() != simd::Level::kAvx2) return;
  const Vectors vectors = make_clustered_vectors(kGraphVectorCount, 33, Metric::kCosine, 15);
  const TestColumn single_threaded(vectors, {}, nullptr, 1);
  const TestColumn multithreaded(vectors, {}, nullptr, 3);
  REQUIRE(
      std::ranges::equal(single_threaded.sections.all(), multithreaded.sections.all(),
                         [](const auto& a, const auto& b) { return std::ranges::equal(a.bytes, b.bytes); }));
}

}  // namespace
}  // namespace corymb::testing
