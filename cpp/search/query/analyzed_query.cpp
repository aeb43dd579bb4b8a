#include "search/query/analyzed_query.hpp"

#include <array>

#include "search/query/field_selection.hpp"
#include "search/query/limits.hpp"
#include "search/query/text_clauses.hpp"
#include "taxonomy/path.hpp"

namespace corymb {
namespace {

constexpr std::size_t kMaxQueryBytes = std::size_t{1} << 20;

/// Analyzes the clauses of a Sum and appends them to an AnalyzedQuery.
class QueryAnalyzer {
 public:
  QueryAnalyzer(AnalyzedQuery& query, const Snapshot& snapshot, const Normalizer& normalizer)
      : query_(query),
        snapshot_(snapshot),
        schema_(*snapshot.schema),
        normalizer_(normalizer),
        builder_(query) {}

  void add_query(const Match& match, double weight) {
    const auto constraint = match.require > 1 ? static_cast<std::uint32_t>(query_.constraints.size())
                                              : AnalyzedQuery::kNoConstraint;
    const std::size_t first_clause = query_.clauses.size();
    AnalyzedQuery::MatchConstraint alternatives;
    // The groups that split the text into the same words share one MinShouldMatch.
    std::array<MinShouldMatchBuilder, 2> operands_by_version;
    for_each_group(match, weight, [&](const TermDictionary& dictionary) {
      builder_.scope.constraint = constraint;
      const TextGroup& group = dictionary.analyzer().group;
      MinShouldMatchBuilder custom_operands;
      MinShouldMatchBuilder& operands = group.has_custom_tokenizer
                                            ? custom_operands
                                            : operands_by_version[group.has_derived_words() ? 1 : 0];
      add_match_clauses(match, dictionary, builder_,
                        constraint == AnalyzedQuery::kNoConstraint ? nullptr : &operands);
      custom_operands.append_to(alternatives, match.require);
    });
    for (MinShouldMatchBuilder& operands : operands_by_version)
      operands.append_to(alternatives, match.require);
    // A constraint whose only operand lists all the clauses is satisfied by every match.
    const bool is_redundant = alternatives.size() == 1 && alternatives[0].operands.size() == 1 &&
                              alternatives[0].operands[0].size() == query_.clauses.size() - first_clause;
    if (!alternatives.empty() && !is_redundant) {
      query_.constraints.push_back(std::move(alternatives));
      return;
    }
    for (AnalyzedQuery::DisMaxClause& clause : std::span(query_.clauses).subspan(first_clause))
      clause.constraint = AnalyzedQuery::kNoConstraint;
  }

  void add_query(const Phrase& phrase, double weight) {
    bool has_positions = false;
    for_each_group(phrase, weight, [&](const TermDictionary& dictionary) {
      if (!dictionary.analyzer().group.positions && phrase.fields) throw_missing_positions();
      if (!dictionary.analyzer().group.positions) return;
      has_positions = true;
      add_phrase_clause(phrase, dictionary, builder_);
    });
    if (!has_positions) throw_missing_positions();
  }

  void add_query(const Terms& terms, double weight) {
    for_each_group(Match{}, weight, [&](const TermDictionary& /*dictionary*/) {
      builder_.reserve_clauses(terms.terms.size());
      for (const std::string& term : terms.terms) builder_.add_term_clause({term, term, 0, 0});
    });
  }

  void add_query(const Category& category, double weight) {
    const std::uint32_t taxonomy = schema_.require(FieldKind::kTaxonomy, category.field).slot;
    std::vector<std::string> labels =
        fold_labels(parse_labels(Value(category.path), schema_.separators[taxonomy]), normalizer_);
    const std::size_t min_depth = labels.size() - std::min(category.widen, labels.size() - 1);
    query_.paths.push_back({taxonomy, std::move(labels), min_depth, weight});
  }

 private:
  [[noreturn]] static void throw_missing_positions() {
    throw ValueError("a Phrase requires Text fields with positions=True");
  }

  /// Calls `visit(dictionary)` for each text group that a Match or Phrase searches, after setting
  /// `builder_.scope` for that group.
  template <class TextQuery, class Visit>
  void for_each_group(const TextQuery& query, double weight, const Visit& visit) {
    if (schema_.text_groups.empty()) throw ValueError("the index has no Text field");
    validate_query_size(query.text);
    for (std::uint32_t group = 0; group < schema_.text_groups.size(); ++group) {
      const FieldMask mask = get_field_mask(query.fields, schema_, group);
      if (mask == 0) continue;
      const std::uint32_t weighting =
          query.field_weights.empty()
              ? AnalyzedQuery::kSchemaWeights
              : intern_weighting(query.field_weights, schema_, group, mask, query_.weightings);
      builder_.scope = {group, AnalyzedQuery::kNoConstraint, mask, weighting, weight, {}, {}, {}};
      const FieldAnalyzer analyzer = snapshot_.make_analyzer(group, normalizer_);
      visit(TermDictionary(snapshot_, analyzer));
    }
  }

  AnalyzedQuery& query_;
  const Snapshot& snapshot_;
  const Schema& schema_;
  const Normalizer& normalizer_;
  ClauseBuilder builder_;
};

}  // namespace

void validate_query_size(std::string_view text) {
  if (text.size() <= kMaxQueryBytes) return;
  throw ValueError("query text must be at most 1 MiB, got " + std::to_string(text.size()) + " bytes");
}

void validate_term_count(std::span<const Token> tokens, std::string_view subject) {
  if (tokens.size() <= kMaxExpandedTokens) return;
  throw ValueError(std::string(subject) + " must have at most 1,024 words, got " +
                   std::to_string(tokens.size()));
}

AnalyzedQuery::AnalyzedQuery(const Sum& sum, const Snapshot& snapshot, const Normalizer& normalizer) {
  QueryAnalyzer analyzer(*this, snapshot, normalizer);
  for (const Sum::Clause& clause : sum.clauses) {
    std::visit([&](const auto& subquery) { analyzer.add_query(subquery, clause.weight); }, clause.query);
  }
  term_ids_.reserve(snapshot.segments.size() * terms.size());
  for (const auto& segment : snapshot.segments) {
    for (const Term& term : terms) {
      const InvertedIndex& inverted_index = (*segment)->text(term.group);
      term_ids_.push_back(term.resolved_term.inverted_index == &inverted_index
                              ? term.resolved_term.id
                              : inverted_index.find_term(term.text));
    }
  }
}

std::vector<std::uint32_t> AnalyzedQuery::get_positions(const TermExpansion& expansion) const {
  std::vector<std::uint32_t> positions;
  positions.reserve(expansion.terms.size());
  for (std::uint32_t term = expansion.terms.begin; term < expansion.terms.end; ++term)
    positions.push_back(terms[term].position);
  return positions;
}

}  // namespace corymb
