#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lexical/terms/field_analyzer.hpp"

namespace corymb {

/// Returns the maximum edit distance for fuzzy matching: 1 for 4 to 7 characters, 2 for 8 to 60 characters,
/// and 0 for other lengths or for a number.
std::uint32_t get_max_edits(std::string_view spelling);

/// A trie of unstemmed words, keyed by spelling, for fuzzy and prefix matching. Immutable.
///
/// Fuzzy search traverses the trie depth first while simulating a Levenshtein automaton with bit-parallel
/// operations (Wu and Manber, "Fast Text Searching Allowing Errors", 1992), extended with transpositions.
/// Unlike Lucene's FuzzyQuery, it builds no DFA, and it compares words before stemming.
class WordTrie {
 public:
  struct WordMatch {
    /// An element of `SpellingList::words`.
    std::uint32_t word;
    /// The edit distance, plus 1 if the query matched only a proper prefix of the word.
    std::uint32_t penalty;
  };

  explicit WordTrie(const SpellingList& list);

  /// Appends the words within `max_edits` of `spelling`. An edit inserts, deletes or substitutes one
  /// character, or transposes two adjacent ones. Requires `max_edits <= get_max_edits(spelling)`.
  void find_fuzzy(std::string_view spelling, std::uint32_t max_edits, std::vector<WordMatch>& matches) const;

  /// Appends the words that have a prefix within `max_edits` of `spelling`.
  void find_with_prefix(std::string_view spelling, std::uint32_t max_edits,
                        std::vector<WordMatch>& matches) const;

  /// Appends the words that consist of any one character followed by `spelling`, with a penalty of 1.
  void find_with_suffix(std::string_view spelling, std::vector<WordMatch>& matches) const;

 private:
  class Traversal;

  /// The children of node i are the nodes from its `first_child` up to that of node i + 1. The words of its
  /// subtree are contiguous in `words_` from `first_word`, starting with those that end at the node itself.
  struct Node {
    std::uint32_t first_child;
    std::uint32_t first_word;
  };

  /// The elements of `SpellingList::words`, sorted by spelling.
  std::vector<std::uint32_t> words_;
  /// The nodes in breadth-first order, followed by a sentinel.
  std::vector<Node> nodes_;
  std::vector<char32_t> labels_;
};

}  // namespace corymb
