#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "search/query/analyzed_query.hpp"

namespace corymb {

/// Finds the tokens of a text that match a query, including stemmed, fuzzy, prefix and synonym matches. The
/// terms of a phrase are marked only where the whole phrase occurs. The snapshot and the normalizer are
/// borrowed.
class Highlighter {
 public:
  struct Mark {
    /// Byte offsets in the text.
    std::size_t begin;
    std::size_t end;
    /// Identifies the query clause that matched, so that callers can count distinct query words.
    std::size_t clause_id;
  };

  Highlighter(const Query& query, const Snapshot& snapshot, const Normalizer& normalizer);

  /// Returns the matches in `text`, a value of the Text field `field`, in ascending order. The marks of
  /// bigrams and of derived words can overlap.
  std::vector<Mark> find_marks(const std::string& field, std::string_view text) const;

 private:
  void add_query(const Query& query);

  // There is one overload per query type, so a new type does not compile until it is handled here. Vector
  // queries have no terms to highlight.
  void add_node(const Sum& sum);
  void add_node(const Hybrid& hybrid);
  void add_node(const Near&) {}
  void add_node(const Like&) {}

  const Snapshot& snapshot_;
  const Normalizer& normalizer_;
  std::vector<AnalyzedQuery> queries_;
  /// The distinct terms of all `queries_`.
  Interner terms_;
};

}  // namespace corymb
