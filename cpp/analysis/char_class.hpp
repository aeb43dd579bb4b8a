#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "analysis/analyzer_version.hpp"

namespace corymb {

/// Analyzer version 1 uses only kSeparator, kLetter, kMark and kUnspaced.
enum class CharClass : std::uint8_t {
  kSeparator,
  kLetter,
  kCapital,
  kDigit,
  /// Belongs to the preceding character.
  kMark,
  /// A character of Chinese, Japanese or Korean.
  kUnspaced,
  /// The base of a character cluster in a script such as Thai, and a vowel that is written before its base.
  kClusterBase,
  kLeadingVowel,
  kEmoji,
  /// Half of a flag emoji.
  kRegionalIndicator,
};

struct DecodedChar {
  char32_t code_point;
  CharClass char_class;
  /// The length in bytes.
  std::uint8_t size;
  /// Whether the character is an accent or an accented letter. See `get_unaccented_form`.
  bool is_accented;

  bool is_letter() const { return char_class == CharClass::kLetter || char_class == CharClass::kCapital; }
  bool is_alphanumeric() const { return is_letter() || char_class == CharClass::kDigit; }
};

/// Decodes the first character of `text`, which must not be empty. A byte that does not start a complete
/// UTF-8 sequence is a separator.
DecodedChar decode_first_char(std::string_view text, AnalyzerVersion version);

/// Returns the lowercase letters that replace `code_point`, which are none for a combining accent. Requires
/// `DecodedChar::is_accented`.
std::string_view get_unaccented_form(char32_t code_point);

inline bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }
inline bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline std::size_t count_chars(std::string_view text) {
  std::size_t char_count = 0;
  for (const char byte : text) char_count += is_continuation_byte(byte) ? 0 : 1;
  return char_count;
}

}  // namespace corymb
