#pragma once

#include <cstdint>
#include <vector>

#include "analysis/analyzer_version.hpp"

namespace corymb {

/// A subset of the fields of a text group. Bit `i` stands for the field whose `Field::member` is `i`.
using FieldMask = std::uint64_t;

/// An occurrence of a term is primary if it is a word of the text, and derived if it is a DerivedWord.
enum class Occurrences : std::uint8_t { kAll, kPrimary };

/// A derived occurrence has two entries in the position list: its position and its packed shape.
inline constexpr std::uint32_t kDerivedEntryCount = 2;

/// Returns what the derived occurrences in one field add to the term frequency: n / (n + 2) for n of them.
/// One then scores about half as much as a primary occurrence, and no number of them scores as much.
inline float compute_derived_frequency(float entry_count) {
  return entry_count / (entry_count + 2 * kDerivedEntryCount);
}

/// What a primary occurrence adds to its word's count, in a group with derived words. A derived occurrence
/// adds 1, so a suggestion prefers "café" to the "cafe" that is derived from it.
inline constexpr std::uint32_t kPrimaryWordCount = 2;

enum class Scoring : std::uint8_t { kBm25, kRobertson, kAtire, kBm25l, kBm25Plus, kTfIdf };

/// Text fields whose options differ only in weight. They share one inverted index and are scored by BM25F.
struct TextGroup {
  /// The weight of each field.
  std::vector<float> weights;
  float k1;
  float b;
  Scoring scoring;
  /// Whether postings store token positions.
  bool positions;
  /// Whether the Normalizer tokenizes the text. Its tokens are indexed without further analysis.
  bool has_custom_tokenizer;
  /// Whether segments store the number of occurrences of each unstemmed word.
  bool counts_words;
  TokenizerOptions tokenizer_options;
  /// Whether the language writes compounds as one word, as German does.
  bool has_closed_compounds;

  AnalyzerVersion get_version() const { return tokenizer_options.version; }
  /// Whether the group indexes derived words and stop words.
  bool has_derived_words() const {
    return get_version() != AnalyzerVersion::kVersion1 && !has_custom_tokenizer;
  }
  /// The width of a row of term counts. The first `weights.size()` columns count the primary occurrences in
  /// each field. Any others count the position entries of the derived occurrences in each field.
  std::size_t get_column_count() const { return weights.size() * (has_derived_words() ? 2 : 1); }
  FieldMask all_fields() const { return ~FieldMask{0} >> (64 - weights.size()); }
};

}  // namespace corymb
