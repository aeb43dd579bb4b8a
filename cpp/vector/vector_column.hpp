#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "memory/doc_set.hpp"
#include "runtime/execution_context.hpp"
#include "storage/sections.hpp"
#include "vector/store/options.hpp"

namespace corymb {

namespace vec {
class KdTree;
class VectorStore;
struct AnnIndex;
}  // namespace vec

/// The input for writing a vector column. It has at least one vector, and each vector must pass
/// `find_vector_error`.
struct VectorRows {
  std::size_t dimension = 0;
  /// The documents that have a vector, in ascending order.
  Array<DocId> docs;
  /// One row of `dimension` values for each of `docs`.
  Array<float> values;
};

/// The vectors and the ANN index of one field in one segment. It is immutable and thread-safe.
class VectorColumn {
 public:
  /// Builds and writes a column. `largest_column` is the same field's column in the largest segment, or null.
  /// The new column may reuse the quantizer of `largest_column`.
  static void write(VectorRows rows, std::size_t doc_count, const VectorOptions& options,
                    const VectorColumn* largest_column, const SectionWriter& out, ExecutionContext& context);

  /// Opens a column. Throws CorruptIndexError if the sections could make any later call unsafe.
  VectorColumn(const SectionReader& in, std::size_t doc_count, std::size_t dimension,
               const VectorOptions& options);
  VectorColumn(VectorColumn&& other) noexcept;
  ~VectorColumn();

  /// The documents that have a vector, including deleted documents.
  const DocSet& present() const { return present_; }

  /// Copies the vector of `doc` to `out`. `doc` must have a vector.
  void read(DocId doc, std::span<float> out) const;

  /// Writes the exact score of each of `docs` to `out`. Every document must have a vector.
  void score(std::span<const float> query, std::span<const DocId> docs, std::span<float> out) const;

  const vec::VectorStore& store() const { return *store_; }
  Method method() const { return method_; }
  /// A column has an ANN index, a k-d tree, or neither, in which case it is searched by an exact scan.
  const vec::AnnIndex* index() const { return index_.get(); }
  const vec::KdTree* tree() const { return tree_.get(); }

 private:
  std::unique_ptr<const vec::VectorStore> store_;
  std::unique_ptr<const vec::AnnIndex> index_;
  std::unique_ptr<const vec::KdTree> tree_;
  DocSet present_;
  Method method_;
};

}  // namespace corymb
