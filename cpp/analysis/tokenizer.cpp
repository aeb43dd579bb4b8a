#include "analysis/tokenizer.hpp"

#include <algorithm>

#include "simd/text_kernels.hpp"

namespace corymb {
namespace {

/// Returns the byte length of the token at the start of `run`, whose first character is `first_char`. The
/// token includes the combining marks that follow and, if `first_char` is a letter, the letters that follow.
std::size_t get_version1_token_size(std::string_view run, DecodedChar first_char) {
  std::size_t size = first_char.size;
  while (size < run.size() && size < kMaxWordBytes) {
    const DecodedChar next_char = decode_first_char(run.substr(size), AnalyzerVersion::kVersion1);
    if (next_char.char_class != CharClass::kMark &&
        (next_char.char_class != CharClass::kLetter || first_char.char_class != CharClass::kLetter))
      break;
    size += next_char.size;
  }
  return size;
}

}  // namespace

std::string_view strip_possessive(std::string_view word) {
  constexpr std::string_view kAsciiSuffix = "'s";
  constexpr std::string_view kTypographicSuffix = "’s";
  if (word.ends_with(kAsciiSuffix)) return word.substr(0, word.size() - kAsciiSuffix.size());
  if (word.ends_with(kTypographicSuffix)) return word.substr(0, word.size() - kTypographicSuffix.size());
  return word;
}

bool is_single_cjk_character(std::string_view word, AnalyzerVersion version) {
  if (word.size() < 3 || is_ascii(word.substr(0, 1))) return false;
  DecodedChar current = decode_first_char(word, version);
  if (current.char_class != CharClass::kUnspaced) return false;
  for (word.remove_prefix(current.size); !word.empty(); word.remove_prefix(current.size)) {
    current = decode_first_char(word, version);
    if (version == AnalyzerVersion::kVersion1 || current.char_class != CharClass::kMark) return false;
  }
  return true;
}

bool is_ngram(std::string_view word, AnalyzerVersion version) {
  if (is_ascii(word.substr(0, 1))) return false;
  const CharClass char_class = decode_first_char(word, version).char_class;
  return char_class == CharClass::kUnspaced || char_class == CharClass::kClusterBase ||
         char_class == CharClass::kLeadingVowel;
}

std::span<const std::string_view> Tokenizer::split(std::string_view text, TokenizerOptions options) {
  if (output_.lowercase.size() < text.size() + kCacheLineSize) {
    output_.lowercase = Array<char>(text.size() + text.size() / 2 + kCacheLineSize);
    run_offsets_ = Array<std::uint32_t>(output_.lowercase.size());
    special_offsets_ = Array<std::uint32_t>(output_.lowercase.size());
  }
  const simd::WordRuns runs = simd::text_kernels().find_word_runs(
      text.data(), text.size(), output_.lowercase.data(), run_offsets_.data(), special_offsets_.data());
  output_.words.clear();
  output_.derived_words.clear();
  output_.derived_size = 0;
  const std::span<const std::uint32_t> run_offsets(run_offsets_.data(), runs.edge_count);
  if (options.version == AnalyzerVersion::kVersion1) {
    split_version1(run_offsets, runs.is_ascii);
  } else {
    split_version2(text, run_offsets, options.is_turkish);
  }
  return output_.words;
}

void Tokenizer::split_version2(std::string_view text, std::span<const std::uint32_t> run_offsets,
                               bool is_turkish) {
  WordScanner scanner(text, is_turkish, output_);
  const char* lowercase = output_.lowercase.data();
  const std::uint32_t* next_special = special_offsets_.data();
  std::size_t scanned_end = 0;
  for (std::size_t edge = 0; edge < run_offsets.size(); edge += 2) {
    std::size_t begin = run_offsets[edge];
    const std::size_t end = run_offsets[edge + 1];
    // The special offset of a compound's joiner is that of the byte after it.
    if (*next_special > end + 1 && begin >= scanned_end && end - begin <= kMaxWordBytes && !is_turkish)
        [[likely]] {
      output_.words.emplace_back(lowercase + begin, end - begin);
      continue;
    }
    while (begin > scanned_end && lowercase[begin - 1] == '_') --begin;
    scanned_end = scanner.scan_range(std::max(begin, scanned_end), end);
    while (*next_special < scanned_end) ++next_special;
  }
}

inline void Tokenizer::add_version1_word(std::string_view word) {
  if (word.size() == 1 && word[0] == 's' && !output_.words.empty()) [[unlikely]] {
    const std::string_view previous_word = output_.words.back();
    const std::string_view joined(&output_.lowercase[get_offset(previous_word)],
                                  get_offset(word) + 1 - get_offset(previous_word));
    if (strip_possessive(joined).size() == previous_word.size() &&
        strip_possessive(previous_word).size() == previous_word.size()) {
      output_.words.back() = joined;
      return;
    }
  }
  output_.words.emplace_back(word.data(), word.size());
}

void Tokenizer::split_version1(std::span<const std::uint32_t> run_offsets, bool is_ascii_text) {
  for (std::size_t edge = 0; edge < run_offsets.size(); edge += 2) {
    const std::string_view run(&output_.lowercase[run_offsets[edge]],
                               run_offsets[edge + 1] - run_offsets[edge]);
    if (run.size() <= kMaxWordBytes && (is_ascii_text || is_ascii(run))) {
      add_version1_word(run);
    } else {
      split_version1_unicode(run);
    }
  }
}

void Tokenizer::split_version1_unicode(std::string_view run) {
  // `previous_cjk_size` is the byte length of the preceding character if that is CJK, and otherwise 0.
  // `previous_is_unigram` is true if that character was emitted as a unigram, which a bigram then replaces.
  std::size_t previous_cjk_size = 0;
  bool previous_is_unigram = false;
  while (!run.empty()) {
    const DecodedChar first_char = decode_first_char(run, AnalyzerVersion::kVersion1);
    const bool starts_word =
        first_char.char_class == CharClass::kLetter || first_char.char_class == CharClass::kUnspaced;
    const std::size_t size = starts_word ? get_version1_token_size(run, first_char) : first_char.size;
    const bool forms_bigram = first_char.char_class == CharClass::kUnspaced && previous_cjk_size > 0;
    if (forms_bigram && previous_is_unigram) output_.words.pop_back();
    if (forms_bigram) {
      output_.words.emplace_back(run.data() - previous_cjk_size, previous_cjk_size + size);
    } else if (starts_word) {
      add_version1_word(run.substr(0, size));
    }
    previous_is_unigram = !forms_bigram;
    previous_cjk_size = first_char.char_class == CharClass::kUnspaced ? size : 0;
    run.remove_prefix(size);
  }
}

}  // namespace corymb
