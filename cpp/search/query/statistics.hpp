#pragma once

#include <cstdint>
#include <vector>

#include "search/query/analyzed_query.hpp"

namespace corymb {

/// The number of documents with any occurrence of a term, and with a primary one.
struct TermDocCounts {
  std::uint64_t all = 0;
  std::uint64_t primary = 0;

  bool is_mostly_derived() const { return all > 2 * primary; }
  /// Derived occurrences do not lower the idf of a word, but they must not gain much from a rare one.
  std::uint64_t get_doc_frequency() const { return is_mostly_derived() ? all : primary; }
};

/// The collection and term statistics needed to score an AnalyzedQuery, over the live documents of a
/// snapshot. All are integers, so sums over segments or shards do not depend on the order of addition.
struct Statistics {
  Statistics(const AnalyzedQuery& query, const Snapshot& snapshot);

  /// Returns the document frequency used for the idf of the expansions of `clause` that have `penalty`. It is
  /// the maximum over the expansions, as in Lucene's SynonymQuery, so a rare misspelling or synonym gets no
  /// higher idf than the common form. From analyzer version 2, the expansions without a penalty ignore those
  /// with one.
  std::uint64_t get_doc_frequency(const AnalyzedQuery& query, const AnalyzedQuery::DisMaxClause& clause,
                                  const TextGroup& group, std::uint32_t penalty) const;

  /// Returns the maximum score of those expansions, before the penalty and the query weight are applied. For
  /// a Phrase, this is the sum over its terms, without stop words unless it has only those.
  double compute_idf_weight(const AnalyzedQuery& query, const AnalyzedQuery::DisMaxClause& clause,
                            const TextGroup& group, std::uint32_t penalty) const;

  /// If the original term of `clause` is mostly derived, returns the number of documents in which it is
  /// primary. Its primary occurrences then score with the idf of that number. Otherwise returns 0.
  std::uint64_t get_primary_doc_frequency(const AnalyzedQuery& query,
                                          const AnalyzedQuery::DisMaxClause& clause) const;

  /// Returns the average BM25F document length for the fields and field weights of `clause`.
  double compute_average_length(const AnalyzedQuery& query, const AnalyzedQuery::DisMaxClause& clause,
                                const TextGroup& group) const;

  std::uint64_t doc_count = 0;
  /// Indexed like `AnalyzedQuery::terms`.
  std::vector<TermDocCounts> term_doc_counts;
  /// Indexed by path and level.
  std::vector<std::vector<std::uint64_t>> path_doc_frequencies;
  /// Indexed by text group and field. Empty for a group that the query does not search.
  std::vector<std::vector<std::uint64_t>> total_lengths;

 private:
  /// Replaces the local counts with their totals over all shards.
  void apply_global_statistics(const AnalyzedQuery& query, const GlobalStatistics& global_statistics);
};

}  // namespace corymb
