#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/word_scanner.hpp"

namespace corymb {

inline bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
}

inline std::string to_ascii_lower(std::string_view text) {
  std::string lowercase(text);
  for (char& byte : lowercase) byte = static_cast<char>(byte + (byte >= 'A' && byte <= 'Z' ? 32 : 0));
  return lowercase;
}

/// Returns `word` without its trailing "'s", if it has one.
std::string_view strip_possessive(std::string_view word);

/// Returns whether `word` is a single character of Chinese, Japanese or, from version 2, Korean.
bool is_single_cjk_character(std::string_view word, AnalyzerVersion version);

/// Returns whether `word` is from a script that is tokenized into bigrams.
bool is_ngram(std::string_view word, AnalyzerVersion version);

/// Splits UTF-8 text into words and, from analyzer version 2, derived words. Scripts without spaces become
/// overlapping bigrams, as with Lucene's CJKBigramFilter. Invalid UTF-8 bytes are separators.
///
/// The results of `split` are valid until its next call, and each view has at least 16 readable bytes at its
/// start.
class Tokenizer {
 public:
  /// Returns the words of `text`, with ASCII letters lowercased. With `options.is_turkish`, an "I" that
  /// stands for a dotless i is kept.
  std::span<const std::string_view> split(std::string_view text, TokenizerOptions options);

  /// Returns the byte offset in the text of `word`, which must be a view that the last `split` returned.
  std::size_t get_offset(std::string_view word) const { return word.data() - output_.lowercase.data(); }

  /// The derived words of the last `split`. Those of one word are consecutive, and a joined form follows
  /// those of its words.
  std::span<const DerivedWord> derived_words() const { return output_.derived_words; }
  std::string_view get_text(const DerivedWord& word) const {
    return {&output_.derived_bytes[word.first_byte], word.byte_count};
  }

 private:
  void split_version2(std::string_view text, std::span<const std::uint32_t> run_offsets, bool is_turkish);

  // In version 1, a word is a maximal sequence of letters, digits and marks, including a trailing "'s".
  void split_version1(std::span<const std::uint32_t> run_offsets, bool is_ascii_text);
  void split_version1_unicode(std::string_view run);
  /// Appends `word`, or joins it to the previous word if it is the "s" of a possessive.
  void add_version1_word(std::string_view word);

  TokenizedText output_;
  /// The begin and end offsets of each run of word bytes, interleaved.
  Array<std::uint32_t> run_offsets_;
  /// See `TextKernels::find_word_runs`.
  Array<std::uint32_t> special_offsets_;
};

}  // namespace corymb
