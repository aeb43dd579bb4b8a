#include "analysis/char_class.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

namespace corymb {
namespace {

struct ClassRange {
  char32_t start;
  CharClass char_class;
};

// The generated tables repeat these abbreviations thousands of times.
namespace tables {

constexpr CharClass S = CharClass::kSeparator;
constexpr CharClass L = CharClass::kLetter;
constexpr CharClass C = CharClass::kCapital;
constexpr CharClass D = CharClass::kDigit;
constexpr CharClass M = CharClass::kMark;
constexpr CharClass U = CharClass::kUnspaced;
constexpr CharClass B = CharClass::kClusterBase;
constexpr CharClass V = CharClass::kLeadingVowel;
constexpr CharClass E = CharClass::kEmoji;
constexpr CharClass R = CharClass::kRegionalIndicator;

constexpr ClassRange kVersion1Ranges[] = {
#include "analysis/char_classes_v1.inc"
};
constexpr ClassRange kVersion2Ranges[] = {
#include "analysis/char_classes_v2.inc"
};

}  // namespace tables

struct UnaccentedForm {
  char32_t code_point;
  char text[4];
};

constexpr UnaccentedForm kUnaccentedForms[] = {
#include "analysis/unaccented_forms.inc"
};

struct CharProperties {
  CharClass char_class;
  bool is_accented;
};

CharProperties search_char_tables(char32_t code_point, AnalyzerVersion version) {
  const std::span<const ClassRange> ranges = version == AnalyzerVersion::kVersion1
                                                 ? std::span<const ClassRange>(tables::kVersion1Ranges)
                                                 : tables::kVersion2Ranges;
  return {std::prev(std::ranges::upper_bound(ranges, code_point, {}, &ClassRange::start))->char_class,
          std::ranges::binary_search(kUnaccentedForms, code_point, {}, &UnaccentedForm::code_point)};
}

/// The properties of the Basic Multilingual Plane are cached per thread, in blocks of 256 code points that
/// are filled on first use.
CharProperties get_char_properties(char32_t code_point, AnalyzerVersion version) {
  constexpr std::size_t kBlockSize = 256;
  constexpr std::size_t kBlockCount = 256;
  thread_local std::array<std::vector<CharProperties>, 2 * kBlockCount> blocks;
  if (code_point / kBlockSize >= kBlockCount) return search_char_tables(code_point, version);
  std::vector<CharProperties>& block =
      blocks[code_point / kBlockSize + (version == AnalyzerVersion::kVersion1 ? 0 : kBlockCount)];
  while (block.size() < kBlockSize)
    block.push_back(search_char_tables(code_point / kBlockSize * kBlockSize + block.size(), version));
  return block[code_point % kBlockSize];
}

}  // namespace

DecodedChar decode_first_char(std::string_view text, AnalyzerVersion version) {
  constexpr DecodedChar kInvalidByte = {0xFFFD, CharClass::kSeparator, 1, false};
  char32_t code_point = static_cast<unsigned char>(text[0]);
  std::size_t size = 1;
  if (code_point >= 0x80) {
    size = std::countl_one(static_cast<unsigned char>(text[0]));
    if (size < 2 || size > 4 || size > text.size()) return kInvalidByte;
    code_point &= 0x7FU >> size;
    for (std::size_t i = 1; i < size; ++i) {
      if (!is_continuation_byte(text[i])) return kInvalidByte;
      code_point = code_point << 6 | (text[i] & 0x3F);
    }
    if (code_point < 0x80) return kInvalidByte;
  }
  const CharProperties properties = get_char_properties(code_point, version);
  return {code_point, properties.char_class, static_cast<std::uint8_t>(size), properties.is_accented};
}

std::string_view get_unaccented_form(char32_t code_point) {
  return std::ranges::lower_bound(kUnaccentedForms, code_point, {}, &UnaccentedForm::code_point)->text;
}

}  // namespace corymb
