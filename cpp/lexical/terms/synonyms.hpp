#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lexical/terms/word_trie.hpp"

namespace corymb {

/// A query that contains one of `sources` also matches each of `targets`.
struct SynonymRule {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  /// If true, the source itself is not searched for unless it is also a target.
  bool replaces = false;
};

inline constexpr std::size_t kMaxSynonymWords = 32;

/// Synonym rules analyzed for one text group. Immutable.
class SynonymTable {
 public:
  /// The synonyms for `length` consecutive query tokens.
  struct Expansion {
    std::size_t length;
    bool keeps_source;
    /// Each target has at least one token that is not a stop word.
    std::vector<std::span<const Token>> targets;
  };

  /// Throws ValueError for a source or a target of more than kMaxSynonymWords.
  SynonymTable(std::span<const SynonymRule> rules, const FieldAnalyzer& analyzer);

  /// Returns the synonyms of the longest source that is a prefix of `tokens`, or nullopt if there is none.
  std::optional<Expansion> find_expansion(std::span<const Token> tokens) const;

  /// The sources that are one word, for fuzzy and prefix matching. A match identifies an argument of
  /// `get_source`.
  const WordTrie& source_trie() const { return *source_trie_; }
  const Token& get_source(std::uint32_t source) const { return one_word_sources_[source]; }

 private:
  struct Rule {
    std::vector<std::vector<Token>> targets;
    bool replaces;
  };

  std::vector<Rule> rules_;
  /// Maps each source to its indices in `rules_`. Proper prefixes of sources are present too, with an empty
  /// list unless they are sources themselves.
  std::unordered_map<std::string, std::vector<std::uint32_t>> sources_;
  std::vector<Token> one_word_sources_;
  std::optional<WordTrie> source_trie_;
};

/// Synonym rules analyzed for one index, with one table per text group.
struct Synonyms {
  std::vector<SynonymTable> tables;
};

}  // namespace corymb
