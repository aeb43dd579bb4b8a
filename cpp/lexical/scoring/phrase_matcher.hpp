#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lexical/scoring/extent_matcher.hpp"
#include "lexical/scoring/materialized_posting_list.hpp"
#include "lexical/scoring/phrase_position_matcher.hpp"
#include "memory/top_docs_collector.hpp"

namespace corymb {

/// Matches and scores one phrase in one segment.
///
/// A phrase is scored like a term whose frequency is the sum of `field_weight / (1 + distance)` over its
/// occurrences, as with Lucene's sloppy frequency. Matching has two phases: the posting lists are intersected
/// first, and positions are read only for the remaining documents. If the group stores no positions, the
/// phrase frequency is approximated by the minimum frequency of its terms. That minimum also caps it, which
/// lowers the score of a match through derived words. With slop, only the first term's frequency does.
class PhraseMatcher {
 public:
  /// The matching documents in ascending order, and the phrase frequency in each.
  struct PhraseMatches {
    Array<DocId> docs;
    Array<float> frequencies;
  };

  /// Requires at least one term, and one element of `phrase_positions` per term. Borrows `inverted_index` and
  /// `view`. Each instance supports a single call to `find_matches` or `search_top_k`.
  PhraseMatcher(const InvertedIndex& inverted_index, const InvertedIndex::View& view,
                std::span<const TermId> terms, std::vector<std::uint32_t> phrase_positions,
                std::uint32_t slop);

  PhraseMatches find_matches(const Candidates& candidates);

  /// Collects the competitive matches among `candidates`. Positions are read only for documents whose term
  /// frequencies allow a score that reaches the collector's threshold. Requires `weight >= 0`.
  void search_top_k(const ScoredFields& scored_fields, float weight, const Candidates& candidates,
                    TopDocsCollector& collector);

 private:
  /// The positions of one term in one document. `start_index` is initially the posting index;
  /// `locate_positions` replaces it with the index of the first position.
  struct PositionSlice {
    std::uint64_t start_index;
    std::uint32_t code;
  };

  struct PhraseTerm {
    TermId term;
    simd::PostingList list;
    std::uint64_t first_posting;
    simd::PostingCursor cursor;
    /// Whether the term is part of the initial intersection, so that every scanned document contains it.
    bool is_intersected;
  };

  /// Up to kCapacity candidates that are processed together. Each has its original slot in the batch, and an
  /// upper bound on its phrase frequency.
  struct DocBatch {
    static constexpr std::size_t kCapacity = 64;

    std::size_t count;
    DocId docs[kCapacity];
    std::uint32_t slots[kCapacity];
    float max_frequencies[kCapacity];

    template <class Predicate>
    void filter_docs(const Predicate& predicate);
  };

  template <class IsCompetitive, class Visit>
  void for_each_match(const Candidates& candidates, const IsCompetitive& is_competitive, const Visit& visit);
  template <class IsCompetitive>
  void prune_candidates(DocBatch& batch, const IsCompetitive& is_competitive);
  void locate_positions(const DocBatch& batch);
  float compute_frequency(const PositionSlice* slices);
  /// Like `compute_frequency`, for a document in which a term has derived occurrences.
  float compute_frequency_by_extents(const PositionSlice* slices);

  const InvertedIndex& inverted_index_;
  const InvertedIndex::View& view_;
  std::vector<PhraseTerm> terms_;
  /// Indices into `terms_`, in lookup order.
  std::vector<std::size_t> lookup_order_;
  /// One slice for each slot of the current batch and each term.
  Array<PositionSlice> slices_;
  std::uint32_t slop_;
  PhrasePositionMatcher position_matcher_;
  ExtentMatcher extent_matcher_;
};

}  // namespace corymb
