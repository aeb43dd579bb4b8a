#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/query/analyzed_query.hpp"
#include "search/query/spelling.hpp"

namespace corymb {

/// Appends text clauses to an AnalyzedQuery. To build a clause, call the `add_` functions for its expansions,
/// in any order, and then `finish_clause`.
class ClauseBuilder {
 public:
  static constexpr std::uint32_t kNoClause = ~std::uint32_t{0};

  /// Borrows `query`.
  explicit ClauseBuilder(AnalyzedQuery& query) : query_(query) {}

  /// Must be called before `added_count` more calls to `add_term_clause`.
  void reserve_clauses(std::size_t added_count);

  /// Adds a single-term clause and returns its index, or kNoClause if `token` has no term. A repeated term
  /// adds its weight to the existing clause instead.
  std::uint32_t add_term_clause(const Token& token);

  /// Adds the terms of `tokens` as one expansion. A token without a term leaves a gap. Does nothing if no
  /// token has a term.
  void add_expansion(std::span<const Token> tokens, AnalyzedQuery::ExpansionKind kind,
                     std::uint32_t penalty = 0);

  /// Adds one expansion for each distinct term of `spellings` other than that of `token` and those of stop
  /// words, with its minimum penalty.
  void add_spellings(const Token& token, const std::vector<Spelling>& spellings,
                     AnalyzedQuery::ExpansionKind kind);

  /// Creates a clause from the pending expansions. Returns its index, or kNoClause if there are none. A
  /// clause without `slop` that repeats an earlier one adds its weight to that one instead.
  std::uint32_t finish_clause(std::string_view original_text, std::optional<std::uint32_t> slop = {});

  /// The members that all clauses of the current query and text group share.
  AnalyzedQuery::DisMaxClause scope{};

 private:
  const std::string& get_single_term(const AnalyzedQuery::DisMaxClause& clause) const;
  /// Returns the entry of `clause_table_` for the single-term clause that has `term` and the same scope as
  /// `clause`. If there is none, returns the empty entry where it belongs.
  std::uint32_t& find_table_entry(const AnalyzedQuery::DisMaxClause& clause, const std::string& term);
  void add_term(std::string_view text, std::uint32_t position, SegmentTerm resolved_term);
  std::uint32_t append_clause(std::string_view original_text, std::optional<std::uint32_t> slop);
  /// Returns the index of an earlier clause with the same text and expansions as the last one, or kNoClause.
  std::uint32_t find_duplicate_clause() const;

  AnalyzedQuery& query_;
  /// The index in `query_.expansions` of the first expansion that belongs to no clause yet.
  std::uint32_t first_pending_expansion_ = 0;
  /// An open-addressing hash table of the indices of single-term clauses.
  std::vector<std::uint32_t> clause_table_;
};

}  // namespace corymb
