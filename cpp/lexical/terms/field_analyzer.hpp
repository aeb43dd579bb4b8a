#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/derived_word.hpp"
#include "analysis/normalizer.hpp"
#include "lexical/postings/inverted_index.hpp"
#include "memory/interner.hpp"

namespace corymb {

/// One word of an analyzed text. Its position is its index in the text's token list.
struct Token {
  /// The word before stemming, with ASCII letters lowercased.
  std::string word;
  /// See `is_stop_term`.
  std::string term;
  /// The token's byte offsets in the text. They are equal if a custom tokenizer's token was not found in the
  /// text.
  std::size_t begin;
  std::size_t end;
  /// The term in the largest segment, if that segment contains the word.
  SegmentTerm resolved_term = {};

  bool is_stop_word() const { return is_stop_term(term); }
};

/// A DerivedWord and its term.
struct DerivedTerm {
  Token token;
  Derivation derivation;
  TokenExtent extent;
};

struct AnalyzedText {
  std::vector<Token> tokens;
  /// In the order of `Tokenizer::derived_words`, without unigrams.
  std::vector<DerivedTerm> derived_terms;
};

/// Words and their spellings. `words[i]` identifies `spellings[i]`.
struct SpellingList {
  std::vector<std::uint32_t> words;
  std::vector<std::string> spellings;
};

/// A token that matches a query term. `term` is an index into the `terms` passed to `find_occurrences`, and
/// `begin` and `end` are byte offsets.
struct TermOccurrence {
  std::uint32_t term;
  TokenExtent extent;
  std::size_t begin;
  std::size_t end;
};

/// Converts the words of one text group to terms. A word that occurs in an existing segment keeps the term
/// stored there. This avoids a call to the Normalizer, and keeps the mapping stable if the stemmer changes.
struct FieldAnalyzer {
  std::size_t group_index;
  const TextGroup& group;
  std::vector<const InvertedIndex*> inverted_indexes;
  const Normalizer& normalizer;

  /// Returns the term of each word, which for a stop word satisfies `is_stop_term`.
  std::vector<std::string> analyze_words(std::span<const std::string_view> words) const;
  std::string analyze_word(std::string_view word) const { return std::move(analyze_words({&word, 1})[0]); }

  /// Returns the spelling of each word: the folded, unstemmed form used for fuzzy and prefix matching.
  std::vector<std::string> fold_words(std::span<const std::string_view> words) const;
  std::string fold_word(std::string_view word) const { return std::move(fold_words({&word, 1})[0]); }

  /// Returns the spelling of each word that occurs in the documents of `inverted_index`, with its index in
  /// the word table.
  SpellingList list_spellings(const InvertedIndex& inverted_index) const;

  AnalyzedText analyze_text(std::string_view text) const;

  /// Returns the word table of the largest segment if its lookups are likely to miss the CPU cache, and
  /// otherwise null.
  const StringTable* get_table_to_prefetch() const;

  /// Returns the words and derived words of `text` whose term is in `terms`. For a long text this is much
  /// faster than `analyze_text`, because each distinct word is analyzed only once.
  std::vector<TermOccurrence> find_occurrences(const Interner& terms, std::string_view text) const;
};

}  // namespace corymb
