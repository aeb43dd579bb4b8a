#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/char_class.hpp"
#include "analysis/derived_word.hpp"
#include "memory/array.hpp"

namespace corymb {

/// A longer sequence of letters is split into words of about this many bytes, both in documents and in
/// queries.
inline constexpr std::size_t kMaxWordBytes = 255;

/// Returns whether the concatenation of the adjacent words `left` and `right`, which is part of a word of
/// `joined_size` bytes, is a spelling of them. "1-5" is not 15, but "555-1234" is 5551234.
bool can_join_words(std::string_view left, std::string_view right, std::size_t joined_size);

/// The buffers that a Tokenizer fills.
struct TokenizedText {
  /// The text with ASCII letters lowercased, followed by padding.
  Array<char> lowercase;
  /// Views into `lowercase`.
  std::vector<std::string_view> words;
  std::vector<DerivedWord> derived_words;
  /// The first `derived_size` bytes are in use, and at least 16 bytes of padding follow them.
  Array<char> derived_bytes;
  std::size_t derived_size = 0;
};

/// Segments text by the rules of analyzer version 2, one character at a time. The rules follow the word
/// boundaries of Unicode's UAX 29, with the tailoring that docs/format.md lists. The Tokenizer calls it only
/// for text that is not a simple ASCII word.
class WordScanner {
 public:
  /// `output.lowercase` must already hold `text`.
  WordScanner(std::string_view text, bool is_turkish, TokenizedText& output)
      : text_(text), is_turkish_(is_turkish), output_(output) {}

  /// Appends the words and derived words that start in [`begin`, `end`), and the rest of a compound that
  /// continues after `end`. Returns the offset at which scanning stopped.
  std::size_t scan_range(std::size_t begin, std::size_t end);

 private:
  /// A word with more parts or a compound with more words, such as a hash or an encoded blob, is not split or
  /// joined.
  static constexpr std::size_t kMaxPartCount = 8;
  static_assert(kMaxPartCount <= TokenExtent::kMaxCount);

  struct ByteRange {
    std::size_t begin;
    std::size_t end;
  };

  struct ScannedWord {
    /// Excludes a final "'s", unlike `end`.
    ByteRange base;
    std::size_t end;
    /// Whether the plain form differs from the word.
    bool has_plain_form;
    /// It is 0 if the word has only underscores, and can exceed the size of `parts`.
    std::size_t part_count;
    std::array<ByteRange, kMaxPartCount> parts;
  };

  std::string_view get_text(ByteRange range) const {
    return text_.substr(range.begin, range.end - range.begin);
  }
  /// Returns a separator at the end of the text.
  DecodedChar peek_char(std::size_t offset) const;
  std::size_t skip_ascii_class(std::size_t offset, std::size_t limit, CharClass char_class) const;
  std::size_t skip_marks(std::size_t offset) const;
  std::size_t count_digits(std::size_t offset) const;
  std::size_t count_underscores(std::size_t offset) const;

  bool is_part_boundary(CharClass previous_class, DecodedChar current, std::size_t offset) const;
  bool is_number_separator(std::size_t offset) const;
  // These three return the byte length of their construct at `offset`, or 0 if there is none.
  std::size_t get_connector_size(CharClass previous_class, DecodedChar current, std::size_t offset) const;
  std::size_t get_symbol_suffix_size(std::size_t offset) const;
  std::size_t get_clitic_size(std::size_t offset) const;

  void scan_word(std::size_t begin, ScannedWord& word) const;
  // These three return the end offset of what they consume.
  std::size_t scan_compound(std::size_t begin);
  std::size_t scan_ngrams(std::size_t begin);
  std::size_t scan_emoji(std::size_t begin);

  /// Restores each "I" in `range` that stands for a dotless i. Returns whether there is one.
  bool restore_capital_i(ByteRange range);
  void add_word(ByteRange range);
  void add_scanned_word(const ScannedWord& word);
  void add_derived_word(Derivation derivation, TokenExtent extent, ByteRange range);
  /// Appends the plain form of `range` to the last derived word.
  void extend_derived_word(ByteRange range);

  std::string_view text_;
  bool is_turkish_;
  TokenizedText& output_;
};

}  // namespace corymb
