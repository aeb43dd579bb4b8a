#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "memory/hit.hpp"
#include "vector/vector_column.hpp"

namespace corymb {

/// One segment to search, with its filter.
struct VectorTarget {
  std::uint32_t segment;
  const VectorColumn* column;
  /// The live documents that pass the filter, or null if all documents do. `allowed_count` is the size of the
  /// set.
  const DocSet* allowed;
  std::size_t allowed_count;
};

/// A top-k search over several segments under one filter, planned once for any number of queries. The columns
/// and the `allowed` sets must outlive it. `run` is thread-safe.
class VectorSearch {
 public:
  /// `targets` must be in descending order of segment size.
  VectorSearch(std::span<const VectorTarget> targets, const NearOptions& options, std::size_t k);
  VectorSearch(VectorSearch&& other) noexcept;
  ~VectorSearch();

  /// Searches for `out.size()` queries, which are in row-major order and must pass `find_vector_error`.
  ///
  /// Each element of `out` receives up to k hits per segment, concatenated in segment order. A segment's hits
  /// are sorted by descending exact score, and then by ascending DocId. A hit is dropped only if k other hits
  /// score strictly higher, or k hits of the same segment precede it. There are therefore at least min(k,
  /// matches) hits in total.
  void run(std::span<const float> queries, std::span<std::vector<Hit>> out) const;

 private:
  struct SegmentSearch;

  void search_block(std::span<const float> values, std::span<std::vector<Hit>> out) const;

  std::vector<SegmentSearch> segments_;
  std::size_t k_;
  float min_score_;
};

}  // namespace corymb
