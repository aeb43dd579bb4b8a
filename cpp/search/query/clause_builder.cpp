#include "search/query/clause_builder.hpp"

#include <bit>

#include "lexical/terms/inverter.hpp"
#include "memory/hash.hpp"
#include "memory/interner.hpp"
#include "search/query/limits.hpp"

namespace corymb {
namespace {

constexpr std::size_t kMaxQueryTerms = std::size_t{1} << 22;
/// Spare capacity, so that a query with a few rewrites does not reallocate its terms and expansions.
constexpr std::size_t kReservedRewriteTerms = 4;

/// Returns whether two clauses have the same fields, field weights and constraint.
bool have_same_scope(const AnalyzedQuery::DisMaxClause& a, const AnalyzedQuery::DisMaxClause& b) {
  return a.group == b.group && a.mask == b.mask && a.weighting == b.weighting && a.constraint == b.constraint;
}

}  // namespace

void ClauseBuilder::reserve_clauses(std::size_t added_count) {
  if (query_.clauses.empty()) {
    query_.clauses.reserve(added_count);
    query_.expansions.reserve(added_count + kReservedRewriteTerms);
    query_.terms.reserve(added_count + kReservedRewriteTerms);
  }
  if (2 * (query_.clauses.size() + added_count) <= clause_table_.size()) return;
  clause_table_.assign(std::bit_ceil(4 * (query_.clauses.size() + added_count)), kNoClause);
  for (std::uint32_t clause = 0; clause < query_.clauses.size(); ++clause) {
    if (query_.is_single_term(query_.clauses[clause]))
      find_table_entry(query_.clauses[clause], get_single_term(query_.clauses[clause])) = clause;
  }
}

const std::string& ClauseBuilder::get_single_term(const AnalyzedQuery::DisMaxClause& clause) const {
  return query_.terms[query_.expansions[clause.expansions.begin].terms.begin].text;
}

std::uint32_t& ClauseBuilder::find_table_entry(const AnalyzedQuery::DisMaxClause& clause,
                                               const std::string& term) {
  for (std::size_t probe = mix_hash(hash_bytes(term), clause.mask + clause.group + clause.constraint);;
       ++probe) {
    std::uint32_t& clause_index = clause_table_[probe & (clause_table_.size() - 1)];
    if (clause_index == kNoClause) return clause_index;
    const AnalyzedQuery::DisMaxClause& other = query_.clauses[clause_index];
    if (have_same_scope(other, clause) && get_single_term(other) == term) return clause_index;
  }
}

std::uint32_t ClauseBuilder::add_term_clause(const Token& token) {
  if (token.term.empty()) return kNoClause;
  std::uint32_t& clause_index = find_table_entry(scope, token.term);
  if (clause_index != kNoClause) {
    query_.clauses[clause_index].weight += scope.weight;
    return clause_index;
  }
  const auto term = static_cast<std::uint32_t>(query_.terms.size());
  add_term(token.term, 0, token.resolved_term);
  query_.expansions.push_back({{term, term + 1}, 0, AnalyzedQuery::ExpansionKind::kOriginal, {}});
  return clause_index = append_clause(token.word, std::nullopt);
}

void ClauseBuilder::add_term(std::string_view text, std::uint32_t position, SegmentTerm resolved_term) {
  if (query_.terms.size() == kMaxQueryTerms)
    throw ValueError("a query must expand to at most 4,194,304 terms, got more");
  // Moving a short string copies it, so the text is written in place.
  AnalyzedQuery::Term& term = query_.terms.emplace_back();
  term.group = scope.group;
  term.position = position;
  term.mask = scope.mask;
  term.text.append(text);
  term.resolved_term = resolved_term;
}

void ClauseBuilder::add_expansion(std::span<const Token> tokens, AnalyzedQuery::ExpansionKind kind,
                                  std::uint32_t penalty) {
  const auto first_term = static_cast<std::uint32_t>(query_.terms.size());
  std::string label;
  for (std::uint32_t position = 0; position < tokens.size(); ++position) {
    const Token& token = tokens[position];
    if (kind != AnalyzedQuery::ExpansionKind::kOriginal)
      label.append(label.empty() ? "" : " ").append(token.word);
    if (!token.term.empty()) add_term(token.term, position, token.resolved_term);
  }
  const auto end = static_cast<std::uint32_t>(query_.terms.size());
  if (end > first_term) query_.expansions.push_back({{first_term, end}, penalty, kind, std::move(label)});
}

void ClauseBuilder::add_spellings(const Token& token, const std::vector<Spelling>& spellings,
                                  AnalyzedQuery::ExpansionKind kind) {
  Interner terms(spellings.size());
  std::vector<const Spelling*> best_spellings;
  for (const Spelling& spelling : spellings) {
    if (is_stop_term(spelling.term) || spelling.term == token.term) continue;
    const std::uint32_t term_index = terms.intern(spelling.term);
    if (term_index == best_spellings.size()) best_spellings.push_back(&spelling);
    const Spelling*& best = best_spellings[term_index];
    if (std::pair(spelling.penalty, best->count) < std::pair(best->penalty, spelling.count)) best = &spelling;
  }
  if (!std::ranges::is_sorted(best_spellings, {}, &Spelling::penalty))
    std::ranges::stable_sort(best_spellings, {}, &Spelling::penalty);
  if (best_spellings.size() > query_.terms.size()) {
    query_.terms.reserve(query_.terms.size() + best_spellings.size());
    query_.expansions.reserve(query_.expansions.size() + best_spellings.size());
  }
  for (const Spelling* spelling : best_spellings) {
    const auto term = static_cast<std::uint32_t>(query_.terms.size());
    add_term(spelling->term, 0, spelling->resolved_term);
    query_.expansions.push_back({{term, term + 1}, spelling->penalty, kind, std::string(spelling->word)});
  }
}

std::uint32_t ClauseBuilder::append_clause(std::string_view original_text,
                                           std::optional<std::uint32_t> slop) {
  AnalyzedQuery::DisMaxClause& clause = query_.clauses.emplace_back(scope);
  const auto end = static_cast<std::uint32_t>(query_.expansions.size());
  clause.expansions = {std::exchange(first_pending_expansion_, end), end};
  clause.slop = slop;
  clause.original_text.append(original_text);
  return static_cast<std::uint32_t>(query_.clauses.size() - 1);
}

std::uint32_t ClauseBuilder::finish_clause(std::string_view original_text,
                                           std::optional<std::uint32_t> slop) {
  const auto expansions = std::span(query_.expansions).subspan(first_pending_expansion_);
  if (expansions.empty()) return kNoClause;
  const std::uint32_t first_term = expansions[0].terms.begin;
  for (std::uint32_t term = first_term + 1; slop && term < expansions[0].terms.end; ++term) {
    const std::uint32_t max_gap = query_.terms[term].position - query_.terms[term - 1].position + *slop;
    if (max_gap <= kPositionIncrementGap) continue;
    throw ValueError("a Phrase's slop plus its number of consecutive stop words must be at most " +
                     std::to_string(kPositionIncrementGap - 1) + ", got " + std::to_string(max_gap - 1));
  }
  if (!std::ranges::is_sorted(expansions, {}, &AnalyzedQuery::TermExpansion::penalty))
    std::ranges::stable_sort(expansions, {}, &AnalyzedQuery::TermExpansion::penalty);
  const std::uint32_t clause_index = append_clause(original_text, slop);
  const std::uint32_t duplicate_index = slop ? kNoClause : find_duplicate_clause();
  if (duplicate_index == kNoClause) return clause_index;
  query_.clauses[duplicate_index].weight += scope.weight;
  first_pending_expansion_ = query_.clauses.back().expansions.begin;
  query_.terms.resize(first_term);
  query_.expansions.resize(first_pending_expansion_);
  query_.clauses.pop_back();
  return duplicate_index;
}

std::uint32_t ClauseBuilder::find_duplicate_clause() const {
  const AnalyzedQuery::DisMaxClause& clause = query_.clauses.back();
  const auto is_same_term = [](const AnalyzedQuery::Term& a, const AnalyzedQuery::Term& b) {
    return a.text == b.text && a.position == b.position;
  };
  const auto is_same_expansion = [&](const AnalyzedQuery::TermExpansion& a,
                                     const AnalyzedQuery::TermExpansion& b) {
    const auto terms = query_.terms.begin();
    return a.penalty == b.penalty && std::equal(terms + a.terms.begin, terms + a.terms.end,
                                                terms + b.terms.begin, terms + b.terms.end, is_same_term);
  };
  const auto end = static_cast<std::uint32_t>(query_.clauses.size() - 1);
  for (std::uint32_t index = end - std::min<std::uint32_t>(end, kMaxExpandedTokens); index < end; ++index) {
    const AnalyzedQuery::DisMaxClause& earlier_clause = query_.clauses[index];
    if (have_same_scope(earlier_clause, clause) && !earlier_clause.slop &&
        earlier_clause.original_text == clause.original_text &&
        std::ranges::equal(query_.get_expansions(earlier_clause), query_.get_expansions(clause),
                           is_same_expansion))
      return index;
  }
  return kNoClause;
}

}  // namespace corymb
