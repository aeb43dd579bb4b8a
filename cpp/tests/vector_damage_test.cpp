// Sections with valid checksums but arbitrary content must be either rejected or searched safely.

#include <cstring>
#include <deque>
#include <memory>

#include "tests/support/vector_fixtures.hpp"

namespace corymb::testing {
namespace {

/// Returns a copy of `original` that appears to come from a file, with `corrupt` applied to the section
/// `name`.
Sections corrupt_section(const Sections& original, std::string_view name,
                         const std::function<void(Array<std::byte>&)>& corrupt) {
  Sections copy;
  for (const Sections::Section& section : original.all()) {
    auto bytes = std::make_shared<Array<std::byte>>(section.bytes.begin(), section.bytes.end());
    if (section.name == name) corrupt(*bytes);
    const std::size_t size = bytes->size();
    bytes->resize(get_padded_size(size + 1), std::byte{0});
    // A section that has checksums needs validation. Setting `checked` skips the checksum comparison itself.
    static constexpr std::uint32_t kUnusedChecksum = 0;
    copy.add(section.name, Bytes(*bytes).first(size), bytes, &kUnusedChecksum);
    copy.all().back().is_verified = true;
  }
  return copy;
}

/// Opens and searches `sections`. Returns false if opening throws CorruptIndexError.
bool try_open_and_search(const TestColumn& original, const Sections& sections, const Vectors& queries) {
  std::optional<VectorColumn> column;
  try {
    column.emplace(SectionReader(sections), original.rows.size(), queries[0].size(), original.options);
  } catch (const CorruptIndexError&) {
    return false;
  }
  DocSet every_fifth_doc = DocSet::make_empty(original.rows.size());
  for (DocId doc = 0; doc < every_fifth_doc.capacity(); doc += 5) every_fifth_doc.insert(doc);
  for (const DocSet* allowed :
       {static_cast<const DocSet*>(nullptr), static_cast<const DocSet*>(&every_fifth_doc)}) {
    for (const std::size_t ef : {0, 12}) {
      // The intact column has the same quantizer header as the corrupt one, so they share each prepared
      // query.
      const VectorTarget targets[] = {{0, &*column, allowed, every_fifth_doc.count()},
                                      {1, &*original.column, allowed, every_fifth_doc.count()}};
      std::vector<Hit> hits;
      VectorSearch(targets, {.ef = ef, .min_score = {}}, 5).run(queries[ef == 0 ? 0 : 1], {&hits, 1});
      REQUIRE(std::ranges::all_of(hits, [&](const Hit& hit) {
        return hit.doc < every_fifth_doc.capacity() && std::isfinite(hit.score);
      }));
    }
  }
  return true;
}

void corrupt_each_section(const TestColumn& column, const Vectors& queries) {
  REQUIRE(try_open_and_search(column, corrupt_section(column.sections, "", {}), queries));

  constexpr std::uint32_t kCorruptWords[] = {0,          1,          4199,       0x80000003,
                                             0x7F800000, 0xFF800000, 0xFFFFFFFF, 0x7F7FFFFF};
  vec::Random random(static_cast<std::uint64_t>(simd::level()));
  for (const Sections::Section& section : column.sections.all()) {
    try_open_and_search(
        column,
        corrupt_section(column.sections, section.name, [](auto& bytes) { bytes.resize(bytes.size() / 2); }),
        queries);
    for (const std::size_t count : {std::size_t{1}, section.bytes.size() / 8, section.bytes.size()}) {
      const std::uint32_t word = kCorruptWords[random.next_below(std::size(kCorruptWords))];
      const auto overwrite_random_words = [&](Array<std::byte>& bytes) {
        for (std::size_t i = 0; i < count && bytes.size() >= 4; ++i) {
          std::memcpy(&bytes[std::size_t{4} * random.next_below(bytes.size() / 4)], &word, sizeof word);
        }
      };
      try_open_and_search(column, corrupt_section(column.sections, section.name, overwrite_random_words),
                          queries);
    }
  }
}

TEST_CASE("vector corrupt sections are rejected or searched safely") {
  struct Case {
    VectorOptions options;
    std::size_t dimension;
    std::size_t row_count;
  };
  // Together, these have every section: a vantage-point tree, upper layers and weights, a projection, and a
  // k-d tree.
  constexpr Case kCases[] = {{{Metric::kDot, Method::kNgt, Storage::kFloat16}, 34, kGraphVectorCount},
                             {{Metric::kPoincare, Method::kHnsw, Storage::kFloat32}, 7, kGraphVectorCount},
                             {{Metric::kCosine, Method::kIvf, Storage::kFloat32}, 230, kGraphVectorCount},
                             {{Metric::kEuclidean, Method::kHnsw, Storage::kInt8}, 3, 700}};
  static std::deque<TestColumn> columns;
  for (std::size_t i = 0; i < std::size(kCases); ++i) {
    const auto [options, dimension, row_count] = kCases[i];
    if (i == columns.size()) {
      Vectors vectors = make_clustered_vectors(row_count, dimension, options.metric, 1);
      vectors[9] = vectors[20] = vectors[3];
      columns.push_back(build_column_capped_at_avx2(vectors, options));
    }
    corrupt_each_section(columns[i], make_clustered_vectors(2, dimension, options.metric, 2));
  }
}

}  // namespace
}  // namespace corymb::testing
