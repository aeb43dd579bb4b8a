#include "lexical/terms/field_analyzer.hpp"

#include <forward_list>
#include <utility>

#include "analysis/tokenizer.hpp"

namespace corymb {
namespace {

/// A custom tokenizer's token is searched for within this many bytes after the previous token.
constexpr std::size_t kMaxTokenGapBytes = 256;
/// The maximum initial capacity of the table of a text's distinct words.
constexpr std::size_t kMaxReservedWords = 1024;
/// A thread caches its Tokenizer's buffers only after a text of at most this size.
constexpr std::size_t kMaxCachedTextBytes = 1 << 16;
/// A smaller word table stays in the CPU cache, so its slots are not prefetched.
constexpr std::size_t kMinPrefetchedWords = 1 << 17;

/// Returns a Token for each of `terms`. A custom tokenizer returns no offsets, so each token is assigned the
/// offsets of its next occurrence in `text`.
std::vector<Token> locate_tokens(std::vector<std::string> terms, std::string_view text) {
  const std::string lowered = to_ascii_lower(text);
  std::vector<Token> tokens;
  std::size_t next = 0;
  for (std::string& term : terms) {
    const std::size_t offset =
        std::string_view(lowered).substr(next, kMaxTokenGapBytes + term.size()).find(to_ascii_lower(term));
    const std::size_t begin = offset == std::string_view::npos ? next : next + offset;
    next = offset == std::string_view::npos ? next : begin + term.size();
    tokens.push_back({term, std::move(term), begin, next});
  }
  return tokens;
}

/// Returns the term of each of `words`, none of which has a possessive suffix, by the rules of version 2.
std::vector<std::string> compute_version2_terms(const FieldAnalyzer& analyzer,
                                                std::vector<std::string_view> words) {
  // The stemmers know only the ASCII apostrophe.
  std::forward_list<std::string> rewritten_words;
  for (std::string_view& word : words) {
    constexpr std::string_view kApostrophe = "’";
    if (const std::size_t offset = word.find(kApostrophe); offset != std::string_view::npos)
      word = rewritten_words.emplace_front(word).replace(offset, kApostrophe.size(), "'");
  }
  std::vector<std::string> terms = analyzer.normalizer.get_terms(analyzer.group_index, words);
  // Stop words, which include the suffixes that start with an apostrophe, and identifiers are not stemmed.
  std::vector<std::size_t> unstemmed_indices;
  std::vector<std::string_view> unstemmed_words;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].starts_with('\'')) terms.at(i).clear();
    if (!terms.at(i).empty() && words[i].find('_') == std::string_view::npos) continue;
    unstemmed_indices.push_back(i);
    unstemmed_words.push_back(words[i]);
  }
  const std::vector<std::string> spellings = analyzer.fold_words(unstemmed_words);
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    std::string& term = terms[unstemmed_indices[i]];
    term = term.empty() ? kStopTermPrefix + spellings[i] : spellings[i];
  }
  return terms;
}

}  // namespace

std::vector<std::string> FieldAnalyzer::analyze_words(std::span<const std::string_view> words) const {
  if (group.has_custom_tokenizer) return {words.begin(), words.end()};
  std::vector<std::string> terms(words.size());
  std::vector<std::string_view> unseen_words;
  std::vector<std::size_t> unseen_indices;
  for (std::size_t word_index = 0; word_index < words.size(); ++word_index) {
    std::optional<std::string_view> term;
    for (auto inverted_index = inverted_indexes.begin(); !term && inverted_index != inverted_indexes.end();
         ++inverted_index) {
      term = (*inverted_index)->get_term(words[word_index]);
    }
    if (term) {
      terms[word_index] = std::string(*term);
    } else {
      unseen_words.push_back(strip_possessive(words[word_index]));
      unseen_indices.push_back(word_index);
    }
  }
  if (unseen_words.empty()) return terms;
  std::vector<std::string> new_terms = group.has_derived_words()
                                           ? compute_version2_terms(*this, unseen_words)
                                           : normalizer.get_terms(group_index, unseen_words);
  for (std::size_t i = 0; i < unseen_indices.size(); ++i) {
    // A word such as "it's" is not a stop word, even though "it" is.
    const bool had_possessive = unseen_words[i].size() < words[unseen_indices[i]].size();
    terms[unseen_indices[i]] = is_stop_term(new_terms.at(i)) && had_possessive ? std::string(unseen_words[i])
                                                                               : std::move(new_terms[i]);
  }
  return terms;
}

std::vector<std::string> FieldAnalyzer::fold_words(std::span<const std::string_view> words) const {
  if (group.has_custom_tokenizer) return {words.begin(), words.end()};
  const auto is_folded = [&](std::string_view word) {
    return is_ascii(word) &&
           (!group.tokenizer_options.is_turkish || word.find('I') == std::string_view::npos);
  };
  std::vector<std::string> spellings;
  spellings.reserve(words.size());
  std::vector<std::string_view> unfolded_words;
  for (const std::string_view word : words) {
    if (!is_folded(spellings.emplace_back(strip_possessive(word))))
      unfolded_words.push_back(strip_possessive(word));
  }
  if (unfolded_words.empty()) return spellings;
  std::vector<std::string> folded_words = normalizer.get_spellings(group_index, unfolded_words);
  std::size_t next = 0;
  for (std::string& spelling : spellings) {
    if (!is_folded(spelling)) spelling = std::move(folded_words.at(next++));
  }
  return spellings;
}

SpellingList FieldAnalyzer::list_spellings(const InvertedIndex& inverted_index) const {
  SpellingList list;
  std::vector<std::string_view> texts;
  for (std::uint32_t word = 0; word < inverted_index.words().size(); ++word) {
    if (inverted_index.get_word_term(word) == kUnseenWord) continue;
    list.words.push_back(word);
    texts.push_back(inverted_index.words()[word]);
  }
  list.spellings = fold_words(texts);
  return list;
}

const StringTable* FieldAnalyzer::get_table_to_prefetch() const {
  if (inverted_indexes.empty() || inverted_indexes[0]->words().size() < kMinPrefetchedWords) return nullptr;
  return &inverted_indexes[0]->words();
}

AnalyzedText FieldAnalyzer::analyze_text(std::string_view text) const {
  if (group.has_custom_tokenizer)
    return {locate_tokens(std::move(normalizer.tokenize(group_index, {&text, 1}).at(0)), text), {}};
  // Move the cached tokenizer out for the duration of the call, because the Normalizer may reenter this
  // function.
  thread_local Tokenizer cached_tokenizer;
  Tokenizer tokenizer = std::exchange(cached_tokenizer, {});
  const std::span<const std::string_view> words = tokenizer.split(text, group.tokenizer_options);
  if (const StringTable* table = get_table_to_prefetch()) {
    for (const std::string_view word : words) table->prefetch_slot(word);
  }
  std::vector<std::string_view> unresolved_words;
  std::vector<Token*> unresolved_tokens;
  const auto set_token = [&](Token& token, std::string_view word, std::size_t begin, std::size_t end) {
    token.word.append(word);
    token.begin = begin;
    token.end = end;
    const auto word_index = inverted_indexes.empty() ? std::nullopt : inverted_indexes[0]->words().find(word);
    if (!word_index || inverted_indexes[0]->get_word_term(*word_index) == kUnseenWord) {
      unresolved_words.push_back(word);
      unresolved_tokens.push_back(&token);
    } else if (const std::uint32_t term_ref = inverted_indexes[0]->get_word_term(*word_index);
               term_ref != kStopWord) {
      token.resolved_term = {inverted_indexes[0], term_ref - kFirstTerm};
      inverted_indexes[0]->prefetch_term(token.resolved_term.id);
    }
  };
  AnalyzedText analyzed{std::vector<Token>(words.size()), {}};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t begin = tokenizer.get_offset(words[i]);
    set_token(analyzed.tokens[i], words[i], begin, begin + words[i].size());
  }
  // The reservation keeps the pointers in `unresolved_tokens` valid.
  analyzed.derived_terms.reserve(tokenizer.derived_words().size());
  for (const DerivedWord& word : tokenizer.derived_words()) {
    if (word.derivation == Derivation::kUnigram) continue;
    DerivedTerm& derived = analyzed.derived_terms.emplace_back();
    derived.derivation = word.derivation;
    derived.extent = word.extent;
    set_token(derived.token, tokenizer.get_text(word), word.begin, word.end);
  }
  // The terms are copied in a second pass, so that their cache misses overlap.
  const auto copy_term = [](Token& token) {
    const auto [inverted_index, id] = token.resolved_term;
    if (inverted_index != nullptr) token.term.append(inverted_index->words()[id]);
  };
  std::ranges::for_each(analyzed.tokens, copy_term);
  std::ranges::for_each(analyzed.derived_terms, copy_term, &DerivedTerm::token);
  std::vector<std::string> terms = analyze_words(unresolved_words);
  for (std::size_t i = 0; i < unresolved_tokens.size(); ++i) unresolved_tokens[i]->term = std::move(terms[i]);
  if (text.size() <= kMaxCachedTextBytes) cached_tokenizer = std::move(tokenizer);
  return analyzed;
}

std::vector<TermOccurrence> FieldAnalyzer::find_occurrences(const Interner& terms,
                                                            std::string_view text) const {
  std::vector<TermOccurrence> occurrences;
  if (group.has_custom_tokenizer) {
    const std::vector<Token> tokens = analyze_text(text).tokens;
    for (std::uint32_t position = 0; position < tokens.size(); ++position) {
      if (const std::optional<std::uint32_t> term = terms.find(tokens[position].term))
        occurrences.push_back({*term, {position}, tokens[position].begin, tokens[position].end});
    }
    return occurrences;
  }
  Tokenizer tokenizer;
  const std::span<const std::string_view> words = tokenizer.split(text, group.tokenizer_options);
  Interner word_table(std::min(words.size(), kMaxReservedWords));
  std::vector<std::string_view> distinct_words;
  // The index in `distinct_words` of each word, and then of each derived word.
  Array<std::uint32_t> tokens;
  tokens.reserve(words.size() + tokenizer.derived_words().size());
  const auto add_token = [&](std::string_view word) {
    if (tokens.emplace_back(word_table.intern_padded(word)) == distinct_words.size())
      distinct_words.push_back(word);
  };
  std::ranges::for_each(words, add_token);
  for (const DerivedWord& word : tokenizer.derived_words()) add_token(tokenizer.get_text(word));
  std::vector<std::optional<std::uint32_t>> term_indices;
  term_indices.reserve(distinct_words.size());
  for (const std::string& term : analyze_words(distinct_words)) term_indices.push_back(terms.find(term));
  for (std::uint32_t position = 0; position < words.size(); ++position) {
    const std::size_t begin = tokenizer.get_offset(words[position]);
    if (const std::optional<std::uint32_t>& term = term_indices[tokens[position]])
      occurrences.push_back({*term, {position}, begin, begin + words[position].size()});
  }
  std::size_t next_token = words.size();
  for (const DerivedWord& word : tokenizer.derived_words()) {
    if (const std::optional<std::uint32_t>& term = term_indices[tokens[next_token++]])
      occurrences.push_back({*term, word.extent, word.begin, word.end});
  }
  return occurrences;
}

}  // namespace corymb
