#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lexical/postings/dense_lists.hpp"
#include "lexical/postings/similarity.hpp"
#include "lexical/postings/text_group.hpp"
#include "lexical/postings/view_cache.hpp"
#include "memory/doc_set.hpp"
#include "runtime/lazy.hpp"
#include "simd/text_kernels.hpp"
#include "storage/string_table.hpp"

namespace corymb {

class MaterializedPostingList;

/// Identifies a term within one segment's text group. Frequent terms have the lowest ids.
using TermId = std::uint32_t;

/// A term reference maps a word (a token before stemming) to the term that it is indexed under. It is
/// kUnseenWord if the string occurs in no document as a word, kStopWord for a stop word that is not indexed,
/// and otherwise `kFirstTerm` plus the term's index in the word table.
inline constexpr std::uint32_t kUnseenWord = 0;
inline constexpr std::uint32_t kStopWord = 1;
inline constexpr std::uint32_t kFirstTerm = 2;

/// In a group with derived words, the term of a stop word is this byte followed by the folded word. The byte
/// never occurs in UTF-8, so the term differs from every stem.
inline constexpr char kStopTermPrefix = '\xFE';

/// Returns whether `term` is that of a stop word. It is empty if the group does not index stop words.
inline bool is_stop_term(std::string_view term) { return term.empty() || term[0] == kStopTermPrefix; }

/// The start of a posting's positions is stored for every kPositionStride-th posting, and computed for the
/// others.
inline constexpr std::size_t kPositionStride = 16;

/// A frequent term occurs in at least `doc_count / kFrequentTermDivisor` documents.
inline constexpr std::size_t kFrequentTermDivisor = 96;

struct TextHeader {
  /// The number of frequent terms, which get a dense form (see DenseLists).
  std::uint64_t frequent_count;
  /// The average document length that the stored block maxima were computed with.
  double average_length;
};

/// Returns the weighted sum of each row of `counts` over the fields in `mask`. A row has `column_count`
/// values, which start with one per field. With `Occurrences::kAll`, any other columns are derived counts.
template <class Counts>
Array<float> compute_weighted_sums(const Counts& counts, std::size_t column_count,
                                   std::span<const float> weights, FieldMask mask,
                                   Occurrences occurrences = Occurrences::kAll) {
  Array<float> sums(counts.size() / column_count, 0);
  for (std::size_t column = 0; column < (occurrences == Occurrences::kAll ? column_count : weights.size());
       ++column) {
    const std::size_t field = column % weights.size();
    if ((mask >> field & 1) == 0) continue;
    for (std::size_t row = 0; row < sums.size(); ++row) {
      const auto count = static_cast<float>(static_cast<std::uint32_t>(counts[row * column_count + column]));
      sums[row] += weights[field] * (column == field ? count : compute_derived_frequency(count));
    }
  }
  return sums;
}

/// One segment's inverted index for one text group (the fields that share an analyzer and scoring
/// parameters). A posting covers all fields of the group: its code identifies a row of per-field term
/// frequencies. Immutable and thread-safe.
class InvertedIndex {
 public:
  /// The BM25F inputs for a subset of the fields: weighted term frequencies, indexed by posting code, and
  /// weighted lengths, indexed by DocId.
  struct View {
    FieldMask mask;
    /// One weight per field of the group.
    std::vector<float> weights;
    /// The occurrences that `frequencies` includes.
    Occurrences occurrences;
    /// Whether the stored block maxima are valid for this view. They are valid only for all occurrences in
    /// all fields, with the schema's weights.
    bool has_stored_bounds;
    Array<float> frequencies;
    /// Like `frequencies`, but only of primary occurrences.
    Array<float> primary_frequencies;
    Array<float> lengths;
    double average_length;
    /// If `has_stored_bounds` is false, caches posting lists with block maxima recomputed for this view. It
    /// is a hash table whose bucket index is the TermId modulo its size.
    std::vector<LazyMap<TermId, std::shared_ptr<const MaterializedPostingList>>> materialized_lists;
  };

  /// The token positions of all postings. Those of one posting are ordered by the columns of its counts, and
  /// the primary ones are ascending.
  struct Positions {
    PackedInts values;
    PackedInts starts;
  };

  InvertedIndex(const SectionReader& reader, std::size_t doc_count, const TextGroup& group);

  const TextGroup& group() const { return group_; }
  std::size_t doc_count() const { return doc_count_; }

  /// The word table: first the terms, indexed by TermId, then all other words that occur in the documents.
  const StringTable& words() const { return words_; }
  std::size_t term_count() const { return posting_starts_.size() - 1; }
  /// Returns the term reference of the word at index `word` of `words()`.
  std::uint32_t get_word_term(std::size_t word) const {
    return static_cast<std::uint32_t>(word_to_term_[word]);
  }

  /// Returns the number of occurrences of `word`, minus `deleted[word]` unless `deleted` is empty. Requires
  /// `group().counts_words`.
  std::uint64_t word_count(std::size_t word, std::span<const std::uint64_t> deleted) const {
    return word_counts_[word] - (deleted.empty() ? 0 : std::min(deleted[word], word_counts_[word]));
  }

  /// Returns the term that `word` is indexed under, "" for an unindexed stop word, or nullopt if no document
  /// contains it.
  std::optional<std::string_view> get_term(std::string_view word) const;
  /// Like `get_term(std::string_view)`, for an index into `words()`. The word's term reference must not be
  /// kUnseenWord.
  std::string_view get_term(std::uint32_t word) const {
    return get_word_term(word) == kStopWord ? std::string_view() : words_[get_word_term(word) - kFirstTerm];
  }
  std::optional<TermId> find_term(std::string_view term) const;
  /// Prefetches the text of `term`, its document counts and the location of its postings.
  void prefetch_term(TermId term) const;

  /// Returns the posting list of `term`, which is normally dense if the term is frequent.
  simd::PostingList postings(TermId term) const;
  bool is_frequent(TermId term) const { return term < header_.frequent_count; }
  std::size_t posting_count(TermId term) const { return posting_starts_[term + 1] - posting_starts_[term]; }
  std::uint64_t first_posting(TermId term) const { return posting_starts_[term]; }
  std::uint32_t code(std::uint64_t posting) const { return static_cast<std::uint32_t>(codes_[posting]); }

  /// Row-major tables: term counts by posting code (see `TextGroup::get_column_count`), and the length of
  /// each field by DocId.
  std::span<const std::uint32_t> counts() const { return counts_; }
  const PackedInts& lengths() const { return lengths_; }
  /// The sum of `lengths` for each field.
  const std::vector<std::uint64_t>& total_lengths() const { return total_lengths_; }
  /// The number of position entries of a posting with this `code`: the sum of its counts.
  std::uint64_t occurrence_count(std::uint32_t code) const { return occurrences_[code]; }
  bool has_derived_occurrences(std::uint32_t code) const { return has_derived_[code] != 0; }

  /// Returns the view of the fields in `mask` with the schema's weights.
  const View& view(FieldMask mask) const;
  /// Returns the view of the fields in `mask` with query-time `weights`, one per field of the group.
  std::shared_ptr<const View> get_weighted_view(FieldMask mask, std::span<const float> weights,
                                                Occurrences occurrences) const;

  /// Requires `group().positions`.
  const Positions& positions() const;
  /// Returns the index in `positions().values` of the first position of `posting`.
  std::uint64_t find_first_position(std::uint64_t posting) const;

  /// Adds to `docs` the documents that contain `term` in a field of `mask`.
  void add_docs(TermId term, FieldMask mask, DocSet& docs) const;

  /// Replaces the contents of `docs` with the documents that contain `term`, in ascending order.
  void list_docs(TermId term, Array<DocId>& docs) const;

  /// Counts the documents in `live` that contain `term` in a field of `mask`. A null `live` means all
  /// documents.
  std::size_t count_docs(TermId term, FieldMask mask, const DocSet* live, Occurrences occurrences) const;
  /// Returns whether every document that contains `term` has a primary occurrence of it.
  bool is_always_primary(TermId term) const {
    return !group_.has_derived_words() || derived_doc_counts_[term] == 0;
  }

 private:
  /// Queries can use any number of different weights, so only this many weighted views are kept.
  static constexpr std::size_t kWeightedViewCapacity = 16;

  View build_view(FieldMask mask, std::span<const float> weights, Occurrences occurrences) const;
  template <class Visit>
  void for_each_doc(TermId term, FieldMask mask, Occurrences occurrences, const Visit& visit) const;
  simd::PostingList get_stored_postings(TermId term) const;
  void validate() const;
  bool is_valid(const simd::PostingList& list) const;

  SectionReader reader_;
  const TextGroup& group_;
  std::size_t doc_count_;
  std::size_t block_count_;
  TextHeader header_;
  StringTable words_;
  PackedInts word_to_term_;
  PackedInts word_counts_;
  PackedInts posting_starts_;
  PackedInts header_starts_;
  /// For each term, the number of documents in which all its occurrences are derived.
  PackedInts derived_doc_counts_;
  PackedInts codes_;
  PackedInts lengths_;
  std::span<const std::uint32_t> counts_;
  std::span<const std::uint32_t> headers_;
  std::span<const std::uint8_t> offsets_;
  std::vector<std::uint64_t> total_lengths_;
  std::vector<std::uint64_t> occurrences_;
  std::vector<std::uint8_t> has_derived_;
  LazyMap<FieldMask, View> views_;
  ViewCache<View, kWeightedViewCapacity> weighted_views_;
  Lazy<DenseLists> dense_;
  Lazy<Positions> positions_;
};

/// A term resolved in one segment.
struct SegmentTerm {
  const InvertedIndex* inverted_index;
  TermId id;
};

}  // namespace corymb
