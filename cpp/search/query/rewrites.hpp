#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/query/term_dictionary.hpp"

namespace corymb {

inline constexpr std::uint32_t kRewritePenalty = 1;
/// A query with more words is read as a sentence. It gets fewer rewrites, because each word matters less.
inline constexpr std::size_t kMaxKeywordQueryTokens = 5;

/// Another way to write `token_count` consecutive tokens of a query, starting at `position`: unaccented,
/// split into parts, or joined. Several `tokens` are matched as a phrase.
struct Rewrite {
  std::uint32_t position;
  std::uint32_t token_count;
  std::vector<Token> tokens;
  /// See `AnalyzedQuery::TermExpansion::penalty`.
  std::uint32_t penalty = kRewritePenalty;

  bool covers(std::size_t token_position) const {
    return token_position >= position && token_position < position + token_count;
  }
};

/// Returns the rewrites of `text` whose terms all occur in `dictionary`, ordered by position. A group without
/// derived words has none.
std::vector<Rewrite> find_rewrites(const AnalyzedText& text, const TermDictionary& dictionary);

/// Returns the phrases that result from applying `rewrites` to `tokens`, the first of which has the position
/// `first_position`. There is one for each of the first few rewrites that lie within `tokens`, and one in
/// which all are applied that do not overlap an earlier one.
std::vector<std::vector<Token>> rewrite_phrase(std::span<const Token> tokens, std::size_t first_position,
                                               std::span<const Rewrite> rewrites);

}  // namespace corymb
