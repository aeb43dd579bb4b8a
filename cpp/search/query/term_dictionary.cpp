#include "search/query/term_dictionary.hpp"

#include <algorithm>

#include "index/global_statistics.hpp"
#include "lexical/scoring/phrase_matcher.hpp"

namespace corymb {

template <class... KeyParts>
std::uint64_t TermDictionary::get_total(std::uint64_t local_count, const KeyParts&... key_parts) const {
  if (snapshot_.global_statistics == nullptr) return local_count;
  return snapshot_.global_statistics
      ->find_or_record_total(
          make_statistics_key(GlobalStatistics::kSpellingKeyPrefix, key_parts..., analyzer_.group_index),
          local_count)
      .value_or(0);
}

std::uint64_t TermDictionary::count_all_docs() const { return get_total(snapshot_.size(), "documents"); }

std::uint64_t TermDictionary::count_docs(const Token& token, Occurrences occurrences,
                                         std::uint64_t limit) const {
  std::uint64_t doc_count = 0;
  for (const auto& segment : snapshot_.segments) {
    const InvertedIndex& inverted_index = (*segment)->text(analyzer_.group_index);
    const std::optional<TermId> id = token.resolved_term.inverted_index == &inverted_index
                                         ? token.resolved_term.id
                                         : inverted_index.find_term(token.term);
    if (id)
      doc_count += segment->count_docs_with_term(analyzer_.group_index, analyzer_.group.all_fields(), *id,
                                                 occurrences);
    // A shard's count is shared by lookups with different limits.
    if (doc_count >= limit && snapshot_.global_statistics == nullptr) break;
  }
  return std::min(limit,
                  get_total(doc_count, occurrences == Occurrences::kAll ? "term" : "primary", token.term));
}

bool TermDictionary::may_have_term(std::string_view term) const {
  return snapshot_.global_statistics != nullptr ||
         std::ranges::any_of(analyzer_.inverted_indexes, [&](const InvertedIndex* inverted_index) {
           return inverted_index->find_term(term).has_value();
         });
}

bool TermDictionary::has_word(std::string_view word) const {
  const bool is_local = std::ranges::any_of(snapshot_.segments, [&](const auto& segment) {
    const std::optional<std::uint32_t> word_index =
        (*segment)->text(analyzer_.group_index).words().find(word);
    return word_index && segment->word_count(analyzer_.group_index, *word_index) > 0;
  });
  return get_total(is_local ? 1 : 0, "word", word) > 0;
}

bool TermDictionary::has_phrase(std::span<const Token> tokens) const {
  const bool is_local = std::ranges::any_of(snapshot_.segments, [&](const auto& segment) {
    const InvertedIndex& inverted_index = (*segment)->text(analyzer_.group_index);
    std::vector<TermId> terms;
    std::vector<std::uint32_t> positions;
    for (const Token& token : tokens) {
      const std::optional<TermId> id = inverted_index.find_term(token.term);
      if (!id) return false;
      positions.push_back(static_cast<std::uint32_t>(terms.size()));
      terms.push_back(*id);
    }
    PhraseMatcher matcher(inverted_index, inverted_index.view(analyzer_.group.all_fields()), terms,
                          std::move(positions), 0);
    return !matcher.find_matches({inverted_index.doc_count(), segment->live()}).docs.empty();
  });
  std::string phrase;
  for (const Token& token : tokens) phrase.append(token.term).append(" ");
  return get_total(is_local ? 1 : 0, "phrase", phrase) > 0;
}

}  // namespace corymb
