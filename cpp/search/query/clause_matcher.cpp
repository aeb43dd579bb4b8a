#include "search/query/clause_matcher.hpp"

#include <bit>

namespace corymb {
namespace {

/// Finds the documents that are in at least `min_count` of the added sets. Each document has a bit-sliced
/// counter, with one DocSet per bit, whose initial value makes it overflow after `min_count` increments.
class SetCounter {
 public:
  SetCounter(std::size_t min_count, std::size_t doc_count) : overflowed_(DocSet::make_empty(doc_count)) {
    for (std::size_t bit = 0; (min_count - 1) >> bit != 0; ++bit) {
      bit_slices_.push_back(((min_count - 1) >> bit & 1) == 0 ? DocSet::make_full(doc_count)
                                                              : DocSet::make_empty(doc_count));
    }
  }

  void add_set(DocSet docs) {
    const std::span<std::uint64_t> carry = docs.words();
    for (DocSet& bit : bit_slices_) {
      const std::span<std::uint64_t> words = bit.words();
      for (std::size_t i = 0; i < words.size(); ++i) carry[i] &= std::exchange(words[i], words[i] ^ carry[i]);
    }
    overflowed_ |= docs;
  }

  DocSet take_result() { return std::move(overflowed_); }

 private:
  std::vector<DocSet> bit_slices_;
  DocSet overflowed_;
};

}  // namespace

std::optional<PhraseMatcher> ClauseMatcher::make_phrase_matcher(const AnalyzedQuery::DisMaxClause& clause,
                                                                const AnalyzedQuery::TermExpansion& expansion,
                                                                const InvertedIndex::View& view) const {
  std::vector<TermId> terms;
  terms.reserve(expansion.terms.size());
  for (std::uint32_t term = expansion.terms.begin; term < expansion.terms.end; ++term) {
    const std::optional<TermId> id = query_.term_id(segment_index_, term);
    if (!id) return std::nullopt;
    terms.push_back(*id);
  }
  return PhraseMatcher(segment_.text(clause.group), view, terms, query_.get_positions(expansion),
                       clause.slop.value_or(0));
}

void ClauseMatcher::add_docs(const AnalyzedQuery::DisMaxClause& clause, const Candidates& candidates,
                             DocSet& docs) const {
  const InvertedIndex& inverted_index = segment_.text(clause.group);
  for (const AnalyzedQuery::TermExpansion& expansion : query_.get_expansions(clause)) {
    if (expansion.terms.size() == 1) {
      if (const std::optional<TermId> id = find_term_id(expansion))
        candidates.add_docs({&inverted_index, *id}, clause.mask, docs);
    } else if (std::optional<PhraseMatcher> matcher =
                   make_phrase_matcher(clause, expansion, inverted_index.view(clause.mask))) {
      const PhraseMatcher::PhraseMatches phrase_matches = matcher->find_matches(candidates);
      for (const DocId doc : phrase_matches.docs) docs.insert(doc);
    }
  }
}

DocSet ClauseMatcher::find_operand_docs(std::span<const std::uint32_t> operand,
                                        const Candidates& candidates) const {
  DocSet docs = DocSet::make_empty(segment_.doc_count());
  for (const std::uint32_t clause_index : operand) add_docs(query_.clauses[clause_index], candidates, docs);
  return docs;
}

/// Single-term operands are intersected directly. The other operands are then applied in ascending order of
/// posting count.
Candidates ClauseMatcher::intersect_operands(const AnalyzedQuery::MinShouldMatch& min_should_match,
                                             const Candidates& candidates) const {
  std::vector<SegmentTerm> terms;
  terms.reserve(min_should_match.operands.size());
  std::vector<std::pair<std::size_t, const std::vector<std::uint32_t>*>> complex_operands;
  for (const std::vector<std::uint32_t>& operand : min_should_match.operands) {
    const std::size_t first_term = terms.size();
    std::size_t posting_count = 0;
    bool is_single_term = true;
    for (const std::uint32_t clause_index : operand) {
      const AnalyzedQuery::DisMaxClause& clause = query_.clauses[clause_index];
      const InvertedIndex& inverted_index = segment_.text(clause.group);
      for (const AnalyzedQuery::TermExpansion& expansion : query_.get_expansions(clause)) {
        const std::optional<TermId> id = find_term_id(expansion);
        if (!id) continue;
        terms.push_back({&inverted_index, *id});
        posting_count += inverted_index.posting_count(*id);
        is_single_term &= expansion.terms.size() == 1 && clause.mask == inverted_index.group().all_fields();
      }
    }
    if (terms.size() == first_term) return {segment_.doc_count(), Array<DocId>()};
    if (is_single_term && terms.size() == first_term + 1) continue;
    terms.resize(first_term);
    complex_operands.emplace_back(posting_count, &operand);
  }
  std::ranges::sort(complex_operands);
  Candidates result = candidates.intersect_terms(std::move(terms));
  for (const auto& [posting_count, operand] : complex_operands) {
    if (result.count() > 0) result.intersect_docs(find_operand_docs(*operand, result));
  }
  return result;
}

Candidates ClauseMatcher::filter_candidates(const AnalyzedQuery::MinShouldMatch& min_should_match,
                                            const Candidates& candidates) const {
  if (min_should_match.min_count == min_should_match.operands.size())
    return intersect_operands(min_should_match, candidates);
  SetCounter counter(min_should_match.min_count, segment_.doc_count());
  for (const std::vector<std::uint32_t>& operand : min_should_match.operands)
    counter.add_set(find_operand_docs(operand, candidates));
  Candidates result = candidates;
  result.intersect_docs(counter.take_result());
  return result;
}

Candidates ClauseMatcher::filter_candidates(const AnalyzedQuery::MatchConstraint& constraint,
                                            const Candidates& candidates) const {
  if (constraint.size() == 1) return filter_candidates(constraint[0], candidates);
  DocSet docs = DocSet::make_empty(segment_.doc_count());
  for (const AnalyzedQuery::MinShouldMatch& min_should_match : constraint)
    docs |= filter_candidates(min_should_match, candidates).to_set();
  Candidates result(segment_.doc_count(), nullptr);
  result.intersect_docs(std::move(docs));
  return result;
}

DocSet ClauseMatcher::find_matches(const DocSet* accepted) const {
  const Candidates candidates(segment_.doc_count(), accepted);
  DocSet docs = DocSet::make_empty(segment_.doc_count());
  for (const AnalyzedQuery::DisMaxClause& clause : query_.clauses) {
    if (clause.constraint == AnalyzedQuery::kNoConstraint) add_docs(clause, candidates, docs);
  }
  for (const AnalyzedQuery::MatchConstraint& constraint : query_.constraints)
    docs |= filter_candidates(constraint, candidates).to_set();
  for (const AnalyzedQuery::PathClause& path : query_.paths) {
    const TaxonomyColumn& column = segment_.taxonomy(path.taxonomy);
    const std::vector<CategoryId> categories = column.find_path(path.labels);
    if (categories.size() >= path.min_depth) docs |= column.get_subtree_docs(categories[path.min_depth - 1]);
  }
  if (accepted != nullptr) docs &= *accepted;
  return docs;
}

}  // namespace corymb
