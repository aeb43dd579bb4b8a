#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corymb {

/// The steps of text analysis that need Unicode tables, stemmers or user code. The core calls it in batches,
/// once for each distinct word that no segment contains. Implementations must be thread-safe.
class Normalizer {
 public:
  virtual ~Normalizer() = default;

  /// Returns the term under which the text group `group` indexes each of `words`, or "" for a stop word.
  /// ASCII letters in `words` are already lowercase, except for an "I" that stands for a dotless i.
  virtual std::vector<std::string> get_terms(std::size_t group,
                                             std::span<const std::string_view> words) const = 0;

  /// Returns each of `labels` NFKC-normalized and case-folded. The core passes only non-ASCII labels.
  virtual std::vector<std::string> fold(std::span<const std::string_view> labels) const = 0;

  /// Returns each of `words` normalized for the text group `group` but not stemmed. Fuzzy and prefix matching
  /// compare this form. The core passes only words that are not lowercase ASCII.
  virtual std::vector<std::string> get_spellings(std::size_t /*group*/,
                                                 std::span<const std::string_view> words) const {
    return fold(words);
  }

  /// Returns each of `texts` case-folded and stripped of accents. The core passes only non-ASCII strings.
  virtual std::vector<std::string> fold_for_sorting(std::span<const std::string_view> texts) const {
    return fold(texts);
  }

  /// Returns the tokens of each of `texts`. It is called only if the text group `group` has a custom
  /// tokenizer.
  virtual std::vector<std::vector<std::string>> tokenize(std::size_t group,
                                                         std::span<const std::string_view> texts) const = 0;
};

}  // namespace corymb
