#include "search/presentation/highlighter.hpp"

#include <unordered_map>
#include <variant>

#include "lexical/scoring/extent_matcher.hpp"

namespace corymb {
namespace {

/// The occurrences of query terms in one text, and the clause that each is marked for.
class MarkedText {
 public:
  MarkedText(std::vector<TermOccurrence> occurrences, const Interner& terms)
      : occurrences_(std::move(occurrences)), terms_(terms), clause_ids_(occurrences_.size(), 0) {
    for (std::uint32_t i = 0; i < occurrences_.size(); ++i)
      occurrences_by_term_[occurrences_[i].term].push_back(i);
  }

  void mark_expansion(const AnalyzedQuery& query, const AnalyzedQuery::TermExpansion& expansion,
                      std::uint32_t slop, std::size_t clause_id) {
    std::vector<std::span<const std::uint32_t>> occurrence_lists;
    for (std::uint32_t term = expansion.terms.begin; term < expansion.terms.end; ++term) {
      const auto entry = occurrences_by_term_.find(*terms_.find(query.terms[term].text));
      if (entry == occurrences_by_term_.end()) return;
      occurrence_lists.emplace_back(entry->second);
    }
    ExtentMatcher matcher(query.get_positions(expansion), slop);
    const auto read_tokens = [&](std::size_t term, std::vector<ExtentMatcher::Token>& tokens) {
      for (const std::uint32_t occurrence : occurrence_lists[term])
        tokens.push_back({occurrences_[occurrence].extent, occurrence});
    };
    for (const ExtentMatcher::Token& first_token : matcher.find_matches(read_tokens))
      matcher.for_each_label(first_token,
                             [&](std::uint32_t occurrence) { clause_ids_[occurrence] = clause_id; });
  }

  std::vector<Highlighter::Mark> get_marks() const {
    std::vector<Highlighter::Mark> marks;
    for (std::size_t i = 0; i < occurrences_.size(); ++i) {
      if (clause_ids_[i] != 0 && occurrences_[i].begin < occurrences_[i].end)
        marks.push_back({occurrences_[i].begin, occurrences_[i].end, clause_ids_[i]});
    }
    std::ranges::sort(marks, {},
                      [](const Highlighter::Mark& mark) { return std::pair(mark.begin, mark.end); });
    return marks;
  }

 private:
  std::vector<TermOccurrence> occurrences_;
  const Interner& terms_;
  /// The clause id of each occurrence, or 0 if it is not marked.
  std::vector<std::size_t> clause_ids_;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> occurrences_by_term_;
};

}  // namespace

Highlighter::Highlighter(const Query& query, const Snapshot& snapshot, const Normalizer& normalizer)
    : snapshot_(snapshot), normalizer_(normalizer) {
  add_query(query);
}

void Highlighter::add_query(const Query& query) {
  std::visit([this](const auto& node) { add_node(node); }, query.node);
}

void Highlighter::add_node(const Sum& sum) {
  for (const AnalyzedQuery::Term& term : queries_.emplace_back(sum, snapshot_, normalizer_).terms)
    terms_.intern(term.text);
}

void Highlighter::add_node(const Hybrid& hybrid) {
  for (const Query& subquery : hybrid.subqueries) add_query(subquery);
}

std::vector<Highlighter::Mark> Highlighter::find_marks(const std::string& name, std::string_view text) const {
  const Field& field = snapshot_.schema->require(FieldKind::kText, name);
  MarkedText marked(snapshot_.make_analyzer(field.slot, normalizer_).find_occurrences(terms_, text), terms_);
  std::size_t clause_id = 0;
  for (const AnalyzedQuery& query : queries_) {
    for (const AnalyzedQuery::DisMaxClause& clause : query.clauses) {
      ++clause_id;
      if (clause.group != field.slot || (clause.mask >> field.ordinal_in_slot & 1) == 0 || clause.weight < 0)
        continue;
      for (const AnalyzedQuery::TermExpansion& expansion : query.get_expansions(clause))
        marked.mark_expansion(query, expansion, clause.slop.value_or(0), clause_id);
    }
  }
  return marked.get_marks();
}

}  // namespace corymb
