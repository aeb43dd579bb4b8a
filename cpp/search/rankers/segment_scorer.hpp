#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "search/query/accepted_docs.hpp"
#include "search/query/clause_matcher.hpp"
#include "search/query/weights.hpp"
#include "taxonomy/path_scorer.hpp"

namespace corymb {

/// Scores an AnalyzedQuery in one segment. It creates TermScorers for the expansions of each clause and a
/// PathScorer for each path, and chooses the top-k algorithm. The constructor's arguments are borrowed.
class SegmentScorer {
 public:
  SegmentScorer(const AnalyzedQuery& query, const Weights& weights, const AcceptedDocs& accepted_docs,
                std::uint32_t segment_index);

  /// Passes to `collector` every accepted document that may be in the top k.
  void search_top_k(TopDocsCollector& collector);

  /// Sets `scores[i]` to the score of `docs[i]`, or to kNoMatch if it does not match. `docs` must be
  /// ascending.
  void score_docs(std::span<const DocId> docs, std::span<float> scores);

  ScoredFields get_scored_fields(std::size_t clause_index) const;
  /// Like `get_scored_fields`, for primary occurrences. Requires the clause's `primary_weight`.
  ScoredFields get_primary_fields(std::size_t clause_index) const;
  PathScorer make_path_scorer(std::size_t path) const;

 private:
  /// Terms of one clause with the same penalty, whose postings are to be merged into one list.
  struct PendingMerge {
    std::size_t clause_index;
    float weight;
    std::vector<TermId> terms;
    std::size_t posting_count;
  };

  /// Returns whether one constraint covers the whole query. It can then be applied as a filter.
  bool has_global_constraint() const;
  /// Returns whether the query has no constraint and exactly one term per clause.
  bool has_only_term_clauses() const;
  Candidates get_accepted_candidates() const {
    return {segment_.doc_count(), accepted_docs_.get_bitset(segment_index_)};
  }
  /// Creates scorers that are valid for `candidates`. If `has_global_constraint()`, the candidates must
  /// already satisfy it. Terms that need merging are queued in `pending_merges_`.
  void create_scorers(const Candidates& candidates);
  void create_clause_scorers(std::size_t clause_index, const Candidates& candidates, bool is_constrained);
  void create_primary_scorer(std::size_t clause_index, const Candidates& candidates, bool is_constrained);
  void insert_scorer(std::size_t clause_index, const TermScorer& scorer);
  void insert_stored_term(std::size_t clause_index, const ScoredFields& scored_fields, TermId term,
                          float weight);
  void run_merge(const PendingMerge& pending_merge, const Candidates& candidates,
                 std::span<const std::uint8_t> skip_thresholds = {});
  void run_pending_merges(const Candidates& candidates);
  void search_with_merges(const Candidates& candidates, const DocSet* constrained_docs,
                          TopDocsCollector& collector);
  bool try_search_phrase(TopDocsCollector& collector) const;
  void search_scorers(const DocSet* constrained_docs, TopDocsCollector& collector) const;
  void compute_scores(std::span<const DocId> docs, std::span<float> scores) const;
  void collect_docs(std::span<const DocId> docs, TopDocsCollector& collector) const;
  void search_exhaustive(const DocSet* accepted, TopDocsCollector& collector) const;

  const AnalyzedQuery& query_;
  const Weights& weights_;
  const AcceptedDocs& accepted_docs_;
  std::uint32_t segment_index_;
  const Segment& segment_;
  ClauseMatcher matcher_;
  /// One view per element of `query_.weightings`. Owned here because the index's cache may evict them.
  std::vector<std::shared_ptr<const InvertedIndex::View>> weighted_views_;
  /// The view of primary occurrences of each clause that has a `primary_weight`. Empty if none has.
  std::vector<std::shared_ptr<const InvertedIndex::View>> primary_views_;
  /// Whether there are enough documents, relative to k, for pruning by score bounds to be faster.
  bool needs_bounds_ = false;
  std::vector<TermScorer> scorers_;
  /// The clause index of each element of `scorers_`, in ascending order.
  std::vector<std::size_t> clause_indices_;
  std::vector<PendingMerge> pending_merges_;
  std::vector<MaterializedPostingList> materialized_lists_;
  std::vector<PathScorer> path_scorers_;
};

}  // namespace corymb
