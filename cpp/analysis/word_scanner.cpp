#include "analysis/word_scanner.hpp"

#include <algorithm>

namespace corymb {
namespace {

constexpr std::size_t kMinJoinedNumberBytes = 6;
/// A longer run of underscores is a rule or a blank in a form, and separates words.
constexpr std::size_t kMaxUnderscores = 3;
constexpr std::size_t kDigitsPerGroup = 3;
constexpr std::size_t kDerivedPaddingBytes = 16;

/// Indexed by byte. A non-ASCII byte has the class kSeparator.
constexpr std::array<CharClass, 256> kAsciiClasses = [] {
  std::array<CharClass, 256> classes{};
  std::fill_n(&classes['a'], 26, CharClass::kLetter);
  std::fill_n(&classes['A'], 26, CharClass::kCapital);
  std::fill_n(&classes['0'], 10, CharClass::kDigit);
  return classes;
}();

bool is_apostrophe(char32_t code_point) { return code_point == '\'' || code_point == 0x2019; }

/// Returns whether `code_point` links two words into a compound: a hyphen, a period or an apostrophe.
bool is_compound_joiner(char32_t code_point) {
  return code_point == '-' || code_point == '.' || is_apostrophe(code_point) || code_point == 0x2010 ||
         code_point == 0x2011 || code_point == 0x5BE;
}

/// Returns whether `code_point` is part of a word if it is between letters: the ampersand, the middle dot,
/// the Hebrew gershayim and the zero-width non-joiner.
bool is_letter_connector(char32_t code_point) {
  return code_point == '&' || code_point == 0xB7 || code_point == 0x5F4 || code_point == 0x200C;
}

bool starts_cluster(CharClass char_class) {
  return char_class == CharClass::kClusterBase || char_class == CharClass::kLeadingVowel;
}

}  // namespace

bool can_join_words(std::string_view left, std::string_view right, std::size_t joined_size) {
  return joined_size <= kMaxWordBytes &&
         (joined_size >= kMinJoinedNumberBytes || !is_ascii_digit(left.back()) || !is_ascii_digit(right[0]));
}

inline DecodedChar WordScanner::peek_char(std::size_t offset) const {
  const unsigned char byte = offset < text_.size() ? text_[offset] : 0;
  if (byte < 0x80) return {byte, kAsciiClasses[byte], 1, false};
  return decode_first_char(text_.substr(offset), AnalyzerVersion::kVersion2);
}

inline std::size_t WordScanner::skip_ascii_class(std::size_t offset, std::size_t limit,
                                                 CharClass char_class) const {
  while (offset < limit && kAsciiClasses[static_cast<unsigned char>(text_[offset])] == char_class) ++offset;
  return offset;
}

std::size_t WordScanner::skip_marks(std::size_t offset) const {
  for (const std::size_t limit = offset + kMaxWordBytes / 2; offset < limit;) {
    const DecodedChar current = peek_char(offset);
    if (current.char_class != CharClass::kMark) break;
    offset += current.size;
  }
  return offset;
}

std::size_t WordScanner::count_digits(std::size_t offset) const {
  const std::string_view rest = text_.substr(offset);
  return std::ranges::find_if_not(rest, is_ascii_digit) - rest.begin();
}

std::size_t WordScanner::count_underscores(std::size_t offset) const {
  return std::min(text_.find_first_not_of('_', offset), text_.size()) - offset;
}

/// A part starts where letters meet digits, and at a capital that follows a lowercase letter. After another
/// capital, it needs two lowercase letters: "HTTPServer" has two parts, but "URLs" has one.
inline bool WordScanner::is_part_boundary(CharClass previous_class, DecodedChar current,
                                          std::size_t offset) const {
  if ((previous_class == CharClass::kDigit) != (current.char_class == CharClass::kDigit)) return true;
  if (current.char_class != CharClass::kCapital) return false;
  if (previous_class == CharClass::kLetter) return true;
  const DecodedChar next = peek_char(offset + current.size);
  return next.char_class == CharClass::kLetter &&
         peek_char(offset + current.size + next.size).char_class == CharClass::kLetter;
}

/// A period between digits is part of the number. So is a comma, unless it separates a list such as
/// "38,40,42". The preceding character must be a digit.
bool WordScanner::is_number_separator(std::size_t offset) const {
  const char32_t separator = peek_char(offset).code_point;
  if ((separator != '.' && separator != ',') || peek_char(offset + 1).char_class != CharClass::kDigit)
    return false;
  if (separator == '.') return true;
  const std::size_t next_end = offset + 1 + count_digits(offset + 1);
  if (next_end == offset + 1 + kDigitsPerGroup) return true;
  std::size_t previous_begin = offset;
  while (previous_begin > 0 && is_ascii_digit(text_[previous_begin - 1])) --previous_begin;
  return (previous_begin == 0 || text_[previous_begin - 1] != ',') &&
         (peek_char(next_end).code_point != ',' || count_digits(next_end + 1) == 0);
}

std::size_t WordScanner::get_connector_size(CharClass previous_class, DecodedChar current,
                                            std::size_t offset) const {
  if (current.code_point == '_') {
    const std::size_t underscore_count = count_underscores(offset);
    return underscore_count <= kMaxUnderscores ? underscore_count : 0;
  }
  const bool follows_letter = previous_class == CharClass::kLetter || previous_class == CharClass::kCapital;
  return follows_letter && is_letter_connector(current.code_point) &&
                 peek_char(offset + current.size).is_letter()
             ? current.size
             : 0;
}

/// A symbol suffix is "#", "+" or "++" at the end of a word. A version number may follow "++".
std::size_t WordScanner::get_symbol_suffix_size(std::size_t offset) const {
  const char32_t symbol = peek_char(offset).code_point;
  if (symbol != '+' && symbol != '#') return 0;
  const std::size_t size = symbol == '+' && peek_char(offset + 1).code_point == '+' ? 2 : 1;
  const DecodedChar next = peek_char(offset + size);
  const bool ends_word = size == 2 ? !next.is_letter() : !next.is_alphanumeric();
  return ends_word && next.code_point != symbol ? size : 0;
}

/// A clitic is an apostrophe and one ASCII letter at the end of a word, as in "men's" and "doesn't".
std::size_t WordScanner::get_clitic_size(std::size_t offset) const {
  const DecodedChar apostrophe = peek_char(offset);
  if (!is_apostrophe(apostrophe.code_point)) return 0;
  const DecodedChar letter = peek_char(offset + apostrophe.size);
  if (!letter.is_letter() || letter.size > 1) return 0;
  const std::size_t end = offset + apostrophe.size + 1;
  const DecodedChar next = peek_char(end);
  const bool is_continued = next.is_alphanumeric() || next.char_class == CharClass::kMark ||
                            (is_apostrophe(next.code_point) && peek_char(end + next.size).is_letter());
  return is_continued ? 0 : end - offset;
}

void WordScanner::scan_word(std::size_t begin, ScannedWord& word) const {
  word.has_plain_form = false;
  word.part_count = 0;
  std::size_t offset = begin;
  std::size_t part_begin = begin;
  // The class of the last letter or digit of the current part, or kSeparator between parts.
  CharClass previous_class = CharClass::kSeparator;
  const auto end_part = [&] {
    if (previous_class == CharClass::kSeparator) return;
    if (word.part_count < kMaxPartCount) word.parts[word.part_count] = {part_begin, offset};
    ++word.part_count;
  };
  while (offset - begin < kMaxWordBytes) {
    const DecodedChar current = peek_char(offset);
    if (current.is_alphanumeric()) {
      if (previous_class == CharClass::kSeparator || is_part_boundary(previous_class, current, offset)) {
        end_part();
        part_begin = offset;
      }
      previous_class = current.char_class;
      // The ASCII characters that follow in the same class cannot start a part, unless they are capitals.
      if (current.size == 1 && previous_class != CharClass::kCapital)
        offset =
            skip_ascii_class(offset + 1, std::min(text_.size(), begin + kMaxWordBytes), previous_class) - 1;
    } else if (previous_class == CharClass::kDigit && is_number_separator(offset)) {
      word.has_plain_form |= current.code_point == ',';
    } else if (current.char_class != CharClass::kMark || previous_class == CharClass::kSeparator) {
      const std::size_t connector_size = get_connector_size(previous_class, current, offset);
      if (connector_size == 0) break;
      end_part();
      previous_class = CharClass::kSeparator;
      word.has_plain_form = true;
      offset += connector_size;
      continue;
    }
    word.has_plain_form |= current.is_accented;
    offset += current.size;
  }
  end_part();
  const std::size_t suffix_end = offset + get_symbol_suffix_size(offset);
  word.end = suffix_end + get_clitic_size(suffix_end);
  word.base = {begin, output_.lowercase[word.end - 1] == 's' ? suffix_end : word.end};
  word.has_plain_form |= word.base.end > offset;
}

std::size_t WordScanner::scan_compound(std::size_t begin) {
  const auto first_position = static_cast<std::uint32_t>(output_.words.size());
  std::array<ByteRange, kMaxPartCount> bases;
  std::size_t word_count = 0;
  std::size_t joined_size = 0;
  // A Turkish suffix, as in "İzmir'den", keeps its apostrophe, which makes it a stop word.
  std::size_t suffix_apostrophe_size = 0;
  ScannedWord word;
  for (std::size_t offset = begin;;) {
    scan_word(offset, word);
    if (word.part_count == 0) return word.end;
    word.has_plain_form |= is_turkish_ && restore_capital_i(word.base);
    if (suffix_apostrophe_size > 0) {
      add_word({offset - suffix_apostrophe_size, word.end});
    } else {
      add_scanned_word(word);
    }
    if (word_count < kMaxPartCount) bases[word_count] = word.base;
    ++word_count;
    joined_size += word.base.end - word.base.begin;
    const DecodedChar joiner = peek_char(word.end);
    offset = word.end + joiner.size;
    if (!is_compound_joiner(joiner.code_point) || !peek_char(offset).is_alphanumeric()) break;
    const bool starts_suffix =
        is_turkish_ && is_apostrophe(joiner.code_point) && count_chars(get_text(word.base)) > 1;
    suffix_apostrophe_size = starts_suffix ? joiner.size : 0;
  }
  if (word_count == 1 || word_count > kMaxPartCount) return word.end;
  // An identifier with underscores is searched for by itself, without its qualifier.
  if (get_text({begin, word.end}).find('_') != std::string_view::npos) return word.end;
  for (std::size_t i = 1; i < word_count; ++i) {
    if (!can_join_words(get_text(bases[i - 1]), get_text(bases[i]), joined_size)) return word.end;
  }
  add_derived_word(Derivation::kJoined, {first_position, 0, static_cast<std::uint8_t>(word_count)}, bases[0]);
  for (std::size_t i = 1; i < word_count; ++i) extend_derived_word(bases[i]);
  return word.end;
}

/// Emits the overlapping bigrams of a run of characters or clusters, or its only unit.
std::size_t WordScanner::scan_ngrams(std::size_t begin) {
  const bool has_clusters = starts_cluster(peek_char(begin).char_class);
  // Returns `offset` if no unit of the run starts there.
  const auto find_unit_end = [&](std::size_t offset) {
    const DecodedChar first = peek_char(offset);
    if (has_clusters ? !starts_cluster(first.char_class) : first.char_class != CharClass::kUnspaced)
      return offset;
    offset += first.size;
    if (first.char_class == CharClass::kLeadingVowel) {
      if (const DecodedChar base = peek_char(offset); base.char_class == CharClass::kClusterBase)
        offset += base.size;
    }
    return skip_marks(offset);
  };
  const auto add_unigram = [&](ByteRange unit) {
    if (has_clusters)
      add_derived_word(Derivation::kUnigram, {static_cast<std::uint32_t>(output_.words.size() - 1)}, unit);
  };
  ByteRange unit{begin, find_unit_end(begin)};
  for (std::size_t next_end = 0; (next_end = find_unit_end(unit.end)) > unit.end;) {
    add_word({unit.begin, next_end});
    add_unigram(unit);
    unit = {unit.end, next_end};
  }
  unit.begin == begin ? add_word(unit) : add_unigram(unit);
  return unit.end;
}

/// Modifiers and variation selectors are separators or marks, so they are not part of the word.
std::size_t WordScanner::scan_emoji(std::size_t begin) {
  const DecodedChar first = peek_char(begin);
  const DecodedChar second = peek_char(begin + first.size);
  const bool is_flag =
      first.char_class == CharClass::kRegionalIndicator && second.char_class == first.char_class;
  const std::size_t end = begin + first.size + (is_flag ? second.size : 0);
  add_word({begin, end});
  return end;
}

std::size_t WordScanner::scan_range(std::size_t begin, std::size_t end) {
  while (begin < end) {
    const DecodedChar first = peek_char(begin);
    if (first.code_point == '_' && count_underscores(begin) > kMaxUnderscores) {
      begin += count_underscores(begin);
    } else if (first.is_alphanumeric() || first.code_point == '_') {
      begin = scan_compound(begin);
    } else if (first.char_class == CharClass::kUnspaced || starts_cluster(first.char_class)) {
      begin = scan_ngrams(begin);
    } else if (first.char_class == CharClass::kEmoji || first.char_class == CharClass::kRegionalIndicator) {
      begin = scan_emoji(begin);
    } else {
      begin += first.size;
    }
  }
  return begin;
}

/// By vowel harmony, the dotless i rarely occurs with "e", and Turkish has no "q", "w" or "x". An ASCII word
/// with one of those letters is taken to be foreign, as "IPHONE" is.
bool WordScanner::restore_capital_i(ByteRange range) {
  const std::string_view word = get_text(range);
  const bool is_ascii = std::ranges::none_of(word, is_continuation_byte);
  if (is_ascii && word.find_first_of("eqwxEQWX") != std::string_view::npos) return false;
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (word[i] == 'I') output_.lowercase[range.begin + i] = 'I';
  }
  return word.find('I') != std::string_view::npos;
}

inline void WordScanner::add_word(ByteRange range) {
  output_.words.emplace_back(&output_.lowercase[range.begin], range.end - range.begin);
}

void WordScanner::add_scanned_word(const ScannedWord& word) {
  const auto position = static_cast<std::uint32_t>(output_.words.size());
  add_word({word.base.begin, word.end});
  if (word.has_plain_form) add_derived_word(Derivation::kPlain, {position}, word.base);
  if (word.part_count == 1 || word.part_count > kMaxPartCount) return;
  for (std::size_t part = 0; part < word.part_count; ++part) {
    const std::uint8_t word_count = part + 1 == word.part_count ? 1 : 0;
    add_derived_word(Derivation::kPart, {position, static_cast<std::uint8_t>(part), word_count},
                     word.parts[part]);
  }
}

void WordScanner::add_derived_word(Derivation derivation, TokenExtent extent, ByteRange range) {
  output_.derived_words.push_back(
      {derivation, extent, static_cast<std::uint32_t>(range.begin), 0, 0, output_.derived_size});
  extend_derived_word(range);
  // The letters of a word can all be signs that its plain form omits, such as the Arabic tatweel.
  if (output_.derived_words.back().byte_count == 0 && derivation != Derivation::kJoined)
    output_.derived_words.pop_back();
}

void WordScanner::extend_derived_word(ByteRange range) {
  // No unaccented form is longer than its character.
  const std::size_t max_size = output_.derived_size + (range.end - range.begin) + kDerivedPaddingBytes;
  if (output_.derived_bytes.size() < max_size) output_.derived_bytes.resize(2 * max_size, 0);
  char* const first_byte = &output_.derived_bytes[output_.derived_size];
  char* next_byte = first_byte;
  for (std::size_t offset = range.begin; offset < range.end;) {
    const DecodedChar current = peek_char(offset);
    if (current.size == 1 && (current.is_alphanumeric() || current.code_point == '.')) {
      *next_byte++ = static_cast<char>(current.code_point | 0x20);
    } else if (current.is_accented) {
      next_byte = std::ranges::copy(get_unaccented_form(current.code_point), next_byte).out;
    } else if (current.char_class != CharClass::kSeparator) {
      next_byte = std::copy_n(&text_[offset], current.size, next_byte);
    } else if (current.code_point == ',' && count_digits(offset + 1) != kDigitsPerGroup) {
      *next_byte++ = '.';
    }
    offset += current.size;
  }
  DerivedWord& derived_word = output_.derived_words.back();
  derived_word.end = static_cast<std::uint32_t>(range.end);
  derived_word.byte_count += static_cast<std::uint32_t>(next_byte - first_byte);
  output_.derived_size += next_byte - first_byte;
}

}  // namespace corymb
