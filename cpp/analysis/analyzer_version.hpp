#pragma once

#include <cstdint>

namespace corymb {

/// The rules that convert a Text field's values to terms. A field keeps the version that it was created with.
/// docs/format.md specifies each version.
enum class AnalyzerVersion : std::uint8_t {
  /// Words are runs of letters and digits, and stop words are not indexed.
  kVersion1 = 1,
  /// Adds compound words, derived words and indexed stop words.
  kVersion2 = 2,
};

inline constexpr AnalyzerVersion kLatestAnalyzerVersion = AnalyzerVersion::kVersion2;

struct TokenizerOptions {
  AnalyzerVersion version = kLatestAnalyzerVersion;
  /// Whether "I" is the capital of the dotless i (U+0131), and an apostrophe starts a suffix. It does not
  /// change the number of words. Requires version 2.
  bool is_turkish = false;
};

}  // namespace corymb
