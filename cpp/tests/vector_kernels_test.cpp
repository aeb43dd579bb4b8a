#include <cstring>
#include <set>

#include "tests/support/vector_fixtures.hpp"
#include "vector/graph/bucket_queue.hpp"
#include "vector/graph/visited_table.hpp"
#include "vector/quantization/points.hpp"
#include "vector/quantization/rotation.hpp"
#include "vector/search/top_k_collector.hpp"

namespace corymb::testing {
namespace {

using vec::Id;
using vec::Key;

vec::Points make_points(const Vectors& vectors) {
  vec::Points points(vectors.size(), vec::get_padded_width(vectors.front().size()));
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Array<float> padded(points.width(), 0);
    std::ranges::copy(vectors[i], padded.begin());
    points.set_point(i, padded.data());
  }
  return points;
}

TEST_CASE("vector matrix kernels match a double-precision reference") {
  for (const std::size_t dimension : {3, 97}) {
    const Vectors vectors = make_clustered_vectors(150, dimension, Metric::kDot, 1);
    vec::Points points = make_points(vectors);
    for (Id i = 0; i < 150; ++i) points.get_factors(i).weight = static_cast<float>(1 + i % 3);
    const Array<Id> rows = vec::Random(2).sample_shuffled(150, 19);
    for (const std::size_t count : {1, 17, 48, 150}) {
      const vec::Panels panels(points, vec::make_id_range(count));
      Array<float> products(rows.size() * panels.stride());
      Array<float> distances(products.size());
      Array<float> scratch;
      panels.compute_products(points, rows, products.data());
      panels.compute_distances(points, rows, distances.data());
      for (Id column = 0; column < count; ++column) {
        const std::span<const float> gathered = points.compute_distances_to(column, rows, scratch);
        for (std::size_t i = 0; i < rows.size(); ++i) {
          const Vector& row = vectors[rows[i]];
          const double tolerance =
              1e-3 * (points.get_factors(rows[i]).squared_norm + points.get_factors(column).squared_norm);
          const double distance =
              std::pow(compute_reference_score(Metric::kEuclidean, row, vectors[column]), 2) *
              (1 + column % 3);
          REQUIRE(std::abs(products[i * panels.stride() + column] -
                           compute_reference_score(Metric::kDot, row, vectors[column])) < tolerance);
          REQUIRE(std::abs(distances[i * panels.stride() + column] - distance) < tolerance);
          REQUIRE(std::abs(gathered[i] - distance) < tolerance);
        }
      }
    }
  }
}

TEST_CASE("vector packed panels give the same distances as unpacked panels") {
  const vec::Points points = make_points(make_clustered_vectors(90, 97, Metric::kDot, 7));
  const vec::Panels packed = vec::Panels::pack(points);
  const vec::Panels unpacked_panels(packed.unpack());
  const Array<Id> rows = vec::make_id_range(19);
  Array<float> distances(rows.size() * packed.stride());
  Array<float> expected(distances.size());
  packed.compute_distances(points, rows, distances.data());
  unpacked_panels.compute_distances(points, rows, expected.data());
  for (const Id row : rows) {
    REQUIRE(distances[row * packed.stride() + row] < 1e-3 * points.get_factors(row).squared_norm);
    for (Id column = 0; column < packed.size(); ++column) {
      const std::size_t offset = row * packed.stride() + column;
      REQUIRE(std::abs(distances[offset] - expected[offset]) <
              1e-3 * (points.get_factors(row).squared_norm + points.get_factors(column).squared_norm));
    }
  }
}

double compute_reference_estimate(const simd::CodeTable& codes, const simd::CodeQuery& query, Id node) {
  const std::size_t size = codes.line_count * kCacheLineSize;
  const std::size_t levels_per_byte = 8 / codes.bits;
  const std::uint8_t* code = codes.bytes + node * size;
  int product = 0;
  for (std::size_t offset = 0; offset < size; ++offset) {
    for (std::size_t level = 0; level < levels_per_byte; ++level) {
      const int value = code[offset] >> (codes.bits * level) & ((1 << codes.bits) - 1);
      product += value * query.values[(offset / 64 * levels_per_byte + level) * 64 + offset % 64];
    }
  }
  const auto trailer = load_unaligned<simd::CodeTrailer>(code + size - sizeof(simd::CodeTrailer));
  return query.centroid_distances[trailer.scale_and_list & query.list_mask] + trailer.bias +
         std::bit_cast<float>(trailer.scale_and_list) * (double{query.factor} * product + query.offset);
}

TEST_CASE("vector distance estimates match the reference formula") {
  constexpr Id kCodeCount = 101;
  vec::Random random(3);
  const Vector centroid_distances = {0, 0.01F, 1, 2, 3.9F, 50, 77, 300};
  for (const std::size_t bits : {2, 4}) {
    for (const std::size_t line_count : {1, 2, 5}) {
      // The extreme query and the first code have maximal values, which would saturate a narrow accumulator.
      for (const bool is_extreme : {false, true}) {
        const std::size_t size = line_count * kCacheLineSize;
        Array<std::uint8_t> bytes(kCodeCount * size, 255);
        for (std::size_t offset = size; offset < bytes.size(); ++offset)
          bytes[offset] = static_cast<std::uint8_t>(random.next());
        for (Id node = 0; node < kCodeCount; ++node) {
          const simd::CodeTrailer trailer = {static_cast<float>(node),
                                             std::bit_cast<Id>(0.5F) | random.next_below(8)};
          std::memcpy(&bytes[(node + 1) * size - sizeof trailer], &trailer, sizeof trailer);
        }
        Array<std::int8_t> values(size * 8 / bits, -127);
        for (std::int8_t& value : values)
          value = is_extreme ? value : static_cast<std::int8_t>(random.next_below(255) - 127);
        const simd::CodeTable codes = {bytes.data(), line_count, bits};
        const simd::CodeQuery query = {values.data(), -0.25F, 3, 0.5F, centroid_distances.data(), 7};
        Array<Id> nodes = random.sample_shuffled(kCodeCount, kCodeCount);
        nodes.resize(kCodeCount + simd::kPanelSize, 1 << 30);
        Array<float> distances(kCodeCount + simd::kPanelSize);
        Array<float> errors(distances.size());
        simd::vector_kernels().estimate_distances(codes, query, nodes.data(), kCodeCount, distances.data(),
                                                  errors.data());
        for (Id i = 0; i < kCodeCount; ++i) {
          REQUIRE(std::abs(distances[i] - compute_reference_estimate(codes, query, nodes[i])) < 0.05);
          const float centroid_distance =
              centroid_distances[bytes[(nodes[i] + 1) * size - sizeof(Id)] & query.list_mask];
          const float expected_error =
              simd::kErrorPerScale * 0.5F * std::sqrt(centroid_distance + query.error_base);
          REQUIRE(std::abs(errors[i] / expected_error - 1) < 0.04);
        }
      }
    }
  }
}

TEST_CASE("vector reservoir keeps the nearest candidates") {
  vec::Random random(4);
  vec::ReservoirTopN reservoir;
  for (const std::size_t count : {0, 1, 15, 64, 65, 1000}) {
    for (const std::size_t capacity : {1, 7, 49, 2000}) {
      Array<float> distances(count);
      std::vector<Key> expected;
      for (Id id = 0; id < count; ++id) {
        distances[id] = static_cast<float>(random.next_below(200)) - 100;
        if (distances[id] < 50) expected.push_back(vec::make_key(distances[id], id));
      }
      std::ranges::stable_sort(expected, {}, vec::get_key_distance);
      expected.resize(std::min(capacity, expected.size()));
      reservoir.reset(capacity, 50);
      reservoir.collect(distances.data(), vec::make_id_range(count));
      REQUIRE(std::ranges::equal(reservoir.sort_results(), expected));
    }
  }
}

TEST_CASE("vector top-k collector accepts single rows and batches") {
  vec::Random random(5);
  vec::TopKCollector collector;
  for (const std::size_t count : {0, 1, 17, 1000}) {
    for (const std::size_t k : {1, 10, 100, 2000}) {
      const Array<Id> rows = random.sample_shuffled(count, count);
      Array<float> scores(count);
      std::vector<Key> expected;
      for (std::size_t i = 0; i < count; ++i) {
        scores[i] = static_cast<float>(random.next_below(60)) - 30;
        if (scores[i] >= -20) expected.push_back(vec::make_key(0 - scores[i], rows[i]));
      }
      std::ranges::sort(expected);
      expected.resize(std::min(k, expected.size()));
      collector.reset(k, -20);
      for (std::size_t offset = 0; offset < count;) {
        const std::size_t batch_size = std::min<std::size_t>(random.next_below(40), count - offset - 1);
        collector.collect(&scores[offset], vec::Ids(rows).subspan(offset, batch_size));
        collector.collect(scores[offset + batch_size], rows[offset + batch_size]);
        offset += batch_size + 1;
      }
      REQUIRE(std::ranges::equal(collector.sort_results(), expected));
    }
  }
}

TEST_CASE("vector set members are listed in ascending order") {
  vec::Random random(6);
  for (const std::size_t size : {0, 1, 64, 1000}) {
    for (const std::size_t inverse_density : {1, 2, 9, 200}) {
      DocSet set = DocSet::make_empty(size);
      std::vector<Id> expected;
      for (Id id = 0; id < size; ++id) {
        if (random.next_below(inverse_density) != 0) continue;
        set.insert(id);
        expected.push_back(id);
      }
      REQUIRE(std::ranges::equal(vec::list_member_ids(set), expected));
    }
  }
}

TEST_CASE("vector approximate functions stay within their error bounds") {
  for (int step = -800; step < 800; ++step) {
    const float exponent = static_cast<float>(step) * 0.0731F;
    const float value = std::exp2(exponent);
    REQUIRE(std::abs(vec::approximate_log2(value) - exponent) < 0.01);
    REQUIRE(std::abs(vec::approximate_exp2(exponent) / value - 1) < 0.07);
    REQUIRE(std::abs(vec::approximate_inverse_sqrt(value) * std::sqrt(value) - 1) < 0.002);
  }
}

TEST_CASE("vector visited table returns each node once per search") {
  vec::Random random(8);
  vec::VisitedTable table;
  // The mark wraps around after 255 searches.
  for (int search = 0; search < 300; ++search) {
    const std::size_t node_count = search % 7 == 0 ? 5000 : 500;
    table.clear(node_count);
    std::set<Id> visited;
    for (const std::size_t count : {0, 1, 16, 48, 61}) {
      Array<Id> nodes(count);
      std::set<Id> expected;
      for (Id& node : nodes) {
        if (visited.insert(node = random.next_below(node_count)).second) expected.insert(node);
      }
      const vec::Ids unvisited = table.mark_visited(nodes);
      REQUIRE(std::ranges::is_permutation(unvisited, expected));
    }
  }
}

TEST_CASE("vector bucket queue pops each node once, in order of distance within its resolution") {
  vec::Random random(9);
  vec::BucketQueue queue;
  for (const float unit : {1e-6F, 1.0F, 1e6F}) {
    queue.clear();
    // The first distance sets the range of the buckets, to which the reference clamps the others.
    std::vector<float> distances = {unit};
    queue.push(distances);
    const auto get_priority = [&](Id index) {
      return std::clamp(std::abs(distances[index]), unit / 65536, unit * 65536);
    };
    std::set<Id> remaining = {0};
    for (int step = 0; step < 60 || !remaining.empty(); ++step) {
      for (std::size_t i = step < 60 ? random.next_below(12) : 0; i > 0; --i) {
        remaining.insert(static_cast<Id>(distances.size()));
        distances.push_back(unit * static_cast<float>(std::exp2(40 * random.next_double() - 20) - 1e-4));
      }
      queue.push(std::span(distances).subspan(queue.pushed_count()));
      Id buffer[5];
      const std::span<Id> popped = queue.pop(buffer);
      REQUIRE(popped.size() == std::min(std::size(buffer), remaining.size()));
      for (const Id index : popped) {
        REQUIRE(get_priority(index) <= 1.008F * get_priority(std::ranges::min(remaining, {}, get_priority)));
        REQUIRE(remaining.erase(index) == 1);
      }
    }
    queue.push(distances);
  }
}

TEST_CASE("vector rotation preserves dot products and spreads a unit vector") {
  Vectors vectors = make_clustered_vectors(2, 97, Metric::kCosine, 5);
  vectors.emplace_back(97, 0.0F)[3] = 1;
  Vector rotated(3 * 224);
  vec::Rotation({}, 224).apply(make_points(vectors), vec::make_id_range(3), rotated.data());
  const auto get_row = [&](std::ptrdiff_t i) {
    return Vector(rotated.begin() + 224 * i, rotated.begin() + 224 * (i + 1));
  };
  REQUIRE(std::abs(compute_reference_score(Metric::kDot, get_row(0), get_row(1)) -
                   compute_reference_score(Metric::kDot, vectors[0], vectors[1])) < 0.05);
  REQUIRE(std::ranges::all_of(get_row(2), [](float value) { return std::abs(value) < 0.3F; }));
}

TEST_CASE("vector PCA recovers a known subspace") {
  vec::Random random(6);
  Vectors vectors;
  for (int i = 0; i < 512; ++i) {
    Vector& vector = vectors.emplace_back(make_normal_vector(random, 64, 0.05));
    for (std::size_t axis = 0; axis < 64; axis += 8)
      vector[axis] = vector[axis + 1] = make_normal_vector(random, 1)[0];
  }
  ExecutionContext context;
  const vec::PrincipalAxes pca(make_points(vectors), 16, context);
  REQUIRE(pca.explained_variance[7] > 0.98);
  REQUIRE(pca.explained_variance[15] < 1);
  REQUIRE(pca.explained_variance[3] < 0.7);
}

}  // namespace
}  // namespace corymb::testing
