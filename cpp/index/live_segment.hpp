#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "index/deleted_counts.hpp"
#include "runtime/count_cache.hpp"

namespace corymb {

/// A segment and the set of its live (not deleted) documents. It is immutable: a delete creates a new
/// LiveSegment. Its statistics cover only the live documents, and each is computed on first use.
class LiveSegment {
 public:
  explicit LiveSegment(std::shared_ptr<const Segment> segment, std::optional<DocSet> live = {});
  /// Shares the segment of `previous`, and updates its deleted counts incrementally.
  LiveSegment(const LiveSegment& previous, DocSet live);

  const Segment* operator->() const { return segment_.get(); }
  const std::shared_ptr<const Segment>& segment() const { return segment_; }

  /// Returns the live documents, or null if no document is deleted.
  const DocSet* live() const { return live_ ? &*live_ : nullptr; }
  DocSet live_docs() const { return live_ ? *live_ : DocSet::make_full(segment_->doc_count()); }
  std::size_t live_count() const { return live_count_; }

  std::size_t count_docs_with_term(std::size_t group, FieldMask mask, TermId term,
                                   Occurrences occurrences = Occurrences::kAll) const;
  std::size_t count_subtree_docs(std::size_t taxonomy, CategoryId category) const;
  /// The total number of terms in each field of the text group.
  std::span<const std::uint64_t> total_lengths(std::size_t group) const;

  /// Returns the DeletedCounts of `Schema::slots[slot_index]`, which are empty if no document is deleted.
  std::span<const std::uint64_t> get_deleted_counts(std::size_t slot_index) const;
  /// The number of occurrences of `word` in the live documents. If the group does not count words, it is the
  /// document frequency of the word's term instead.
  std::uint64_t word_count(std::size_t group, std::uint32_t word) const;

  /// Returns the kinds of the values of the metadata `key`, as `SortedDocValues::get_kinds` defines them.
  KindMask get_value_kinds(std::string_view key) const;
  /// Returns whether a live document has the metadata `key`, even with the value None.
  bool has_key(std::string_view key) const;

 private:
  std::shared_ptr<const Segment> segment_;
  std::optional<DocSet> live_;
  std::size_t live_count_;
  LazyMap<std::tuple<std::size_t, FieldMask, Occurrences>, CountCache> term_counts_;
  LazyMap<std::size_t, CountCache> category_counts_;
  LazyMap<std::size_t, std::vector<std::uint64_t>> total_lengths_;
  LazyMap<std::string, KindMask> value_kinds_;
  LazyMap<std::string, bool> key_presence_;
  std::shared_ptr<const DeletedCounts> previous_deleted_counts_;
  Lazy<std::shared_ptr<const DeletedCounts>> deleted_counts_;
};

}  // namespace corymb
