#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "search/query/term_dictionary.hpp"

namespace corymb {

/// An unstemmed word that occurs in the live documents of one segment. The strings are borrowed from the
/// snapshot.
struct Spelling {
  std::string_view word;
  /// See `is_stop_term`.
  std::string_view term;
  /// See `WordTrie::WordMatch::penalty`.
  std::uint32_t penalty;
  std::uint64_t count;
  /// The term in its segment. Unset if the spelling comes from another shard.
  SegmentTerm resolved_term = {};
};

struct ExpansionOptions {
  bool is_fuzzy;
  bool is_prefix;
  /// Also match words that consist of any one character followed by the query word.
  bool is_suffix = false;
};

/// Appends the words of `trie` that `spelling`, a folded word, expands to under `options`.
void find_word_matches(const WordTrie& trie, std::string_view spelling, ExpansionOptions options,
                       std::vector<WordTrie::WordMatch>& matches);

/// Returns the words that `find_matches` appends for each segment and that occur in its live documents. On a
/// shard, returns those of all shards, which are collected under the spelling key that `make_key` returns.
std::vector<Spelling> collect_spellings(
    const TermDictionary& dictionary,
    const std::function<void(const Segment&, std::vector<WordTrie::WordMatch>&)>& find_matches,
    const std::function<std::string()>& make_key);

/// Returns the indexed words that `query_word` expands to under `options`, with one element for each segment
/// that contains the word.
std::vector<Spelling> find_spellings(const TermDictionary& dictionary, std::string_view query_word,
                                     ExpansionOptions options);

/// Replaces the bytes [`begin`, `end`) of a text with `word`.
struct Correction {
  std::size_t begin;
  std::size_t end;
  std::string word;
};

/// Returns a correction for each word of `text` that occurs in no live document, joined or split. The
/// correction is the indexed word with the lowest edit distance, and ties go to the most frequent word. A
/// word whose stem is indexed is corrected only to another form of that stem. Searches the text group of
/// `field`, or all groups if `field` is nullopt.
std::vector<Correction> find_corrections(const Snapshot& snapshot, const Normalizer& normalizer,
                                         std::string_view text, const std::optional<std::string>& field);

}  // namespace corymb
