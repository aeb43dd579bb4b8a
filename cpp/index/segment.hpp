#pragma once

#include <memory>
#include <string>
#include <vector>

#include "document/id_column.hpp"
#include "index/doc_values_cache.hpp"
#include "index/schema.hpp"
#include "storage/lazy_strings.hpp"
#include "storage/section_file.hpp"

namespace corymb {

/// A posting list's block header has 18 bits for the block index, and a block has 64 documents.
inline constexpr std::size_t kMaxSegmentDocs = std::size_t{1} << 24;

/// A set of documents and their index structures. It is immutable, and safe to share between threads.
///
/// Each component is validated and opened on first access, so any accessor may throw CorruptIndexError.
/// Returned references are valid for the lifetime of the Segment.
class Segment {
 public:
  Segment(std::shared_ptr<const Schema> schema, SectionFile file);

  /// Returns 0 for a segment that exists only in memory.
  FileId file_id() const { return file_.id; }
  const Sections& sections() const { return file_.sections; }
  std::uint32_t format_version() const { return file_.sections.format_version(); }
  const Schema& schema() const { return *schema_; }
  std::size_t doc_count() const { return doc_count_; }

  const IdColumn& ids() const;
  /// The sequence number of each document. It records the order of upserts, which breaks ties in ranking.
  const MonotonicInts& sequence() const;
  /// The encoded documents, without their vectors. Requires `Schema::stores_documents`.
  const LazyStrings& documents() const;
  /// The doc values of the metadata key `name`, which may be dotted.
  const SortedDocValues& column(std::string_view name) const { return get_columns()[name]; }
  const DocValuesCache& get_columns() const;

  /// The dimension of a vector slot, or 0 if no document of this segment has a vector in it.
  std::size_t dimension(std::size_t dimension_index) const { return dimensions_[dimension_index]; }

  /// Returns the reader of `Schema::slots[slot_index]`, or null for a vector slot whose `dimension` is 0.
  const FieldReader* get_field_reader(std::size_t slot_index) const;

  /// Returns the reader of a slot of `kind`, whose type must open readers of class `Reader`. Returns null for
  /// a vector slot whose `dimension` is 0.
  template <class Reader>
  const Reader* get_reader(FieldKind kind, std::size_t slot) const {
    return static_cast<const Reader*>(get_field_reader(schema_->get_slot_index(kind, slot)));
  }

  // Shortcuts for `get_reader`.
  const InvertedIndex& text(std::size_t group) const {
    return get_reader<TextFieldReader>(FieldKind::kText, group)->index();
  }
  const WordTrie& get_word_trie(const FieldAnalyzer& analyzer) const {
    return get_reader<TextFieldReader>(FieldKind::kText, analyzer.group_index)->get_word_trie(analyzer);
  }
  const SuffixIndex& get_suffix_index(const FieldAnalyzer& analyzer) const {
    return get_reader<TextFieldReader>(FieldKind::kText, analyzer.group_index)->get_suffix_index(analyzer);
  }
  const TaxonomyColumn& taxonomy(std::size_t slot) const {
    return get_reader<TaxonomyFieldReader>(FieldKind::kTaxonomy, slot)->column();
  }
  const VectorColumn* vectors(std::size_t slot) const {
    const auto* reader = get_reader<VectorFieldReader>(FieldKind::kVector, slot);
    return reader == nullptr ? nullptr : &reader->column();
  }

  /// Calls `visit(field, reader)` for each vector field in which `doc` has a value. These are the values that
  /// `documents` omits.
  template <class Visit>
  void for_each_vector_field(DocId doc, const Visit& visit) const {
    for (const Field& field : schema_->fields) {
      if (field.input != FieldInput::kVector) continue;
      const FieldReader* reader = get_field_reader(field.slot_index);
      if (reader != nullptr && reader->get_vector_docs().contains(doc)) visit(field, *reader);
    }
  }

  /// Verifies all checksums, and opens and validates every component. Throws CorruptIndexError.
  void verify() const;

 private:
  std::unique_ptr<const FieldReader> open_field_reader(const FieldSlot& slot) const;

  std::shared_ptr<const Schema> schema_;
  SectionFile file_;
  SectionReader in_;
  std::size_t doc_count_;
  std::span<const std::uint64_t> dimensions_;
  Lazy<IdColumn> ids_;
  Lazy<MonotonicInts> sequence_;
  Lazy<LazyStrings> documents_;
  /// One reader for each entry of `Schema::slots`.
  std::vector<Lazy<std::unique_ptr<const FieldReader>>> field_readers_;
  Lazy<DocValuesCache> columns_;
};

}  // namespace corymb
