#pragma once

#include <cstdint>

namespace corymb {

/// The extent of a token in a text. A word of the text covers exactly its own position. A derived word can
/// also cover one part of a word, or several words.
struct TokenExtent {
  /// Both `part` and `word_count` are at most this value.
  static constexpr std::uint32_t kMaxCount = 15;

  std::uint32_t position;
  /// The index of the first covered part of the word at `position`.
  std::uint8_t part = 0;
  /// The number of word ends that the token reaches. It is 0 for a part that is not the last of its word.
  std::uint8_t word_count = 1;

  /// Packs `part` and `word_count` into one byte.
  std::uint32_t pack_shape() const { return std::uint32_t{part} << 4 | word_count; }
  static TokenExtent unpack(std::uint32_t position, std::uint32_t shape) {
    return {position, static_cast<std::uint8_t>(shape >> 4 & kMaxCount),
            static_cast<std::uint8_t>(shape & kMaxCount)};
  }

  /// The boundaries of the token, as `position * 16 + part`. Two tokens are adjacent if the end of one equals
  /// the start of the other.
  std::uint64_t get_start() const { return std::uint64_t{position} << 4 | part; }
  std::uint64_t get_end() const {
    return word_count == 0 ? get_start() + 1 : (std::uint64_t{position} + word_count) << 4;
  }
};

enum class Derivation : std::uint8_t {
  /// A word without its accents and punctuation: "cafe" from "café", and "att" from "AT&T".
  kPlain,
  /// A part of a word: "otter" and "box" from "OtterBox".
  kPart,
  /// The concatenated words of a compound: "wifi" from "Wi-Fi".
  kJoined,
  /// One character cluster of a bigram, in a script such as Thai.
  kUnigram,
};

/// A word that is indexed in addition to the words of a text, so that other spellings find them. It has no
/// accents and no punctuation other than a decimal point.
struct DerivedWord {
  Derivation derivation;
  TokenExtent extent;
  /// The byte offsets in the text that the word is derived from.
  std::uint32_t begin;
  std::uint32_t end;
  /// The location of the word in `TokenizedText::derived_bytes`.
  std::uint32_t byte_count;
  std::size_t first_byte;
};

}  // namespace corymb
