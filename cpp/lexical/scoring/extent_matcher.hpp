#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "analysis/derived_word.hpp"

namespace corymb {

/// Matches an exact or sloppy phrase against tokens of any extent, so that a phrase can continue from one
/// part of a word to the next, or after a joined form. For tokens that are whole words, it finds the same
/// occurrences as PhrasePositionMatcher, which is faster.
///
/// Skipping the rest of a word, or the start of one, counts as skipping a word.
class ExtentMatcher {
 public:
  struct Token {
    TokenExtent extent;
    /// A value for the caller's use.
    std::uint32_t label;
    /// The minimum distance of the rest of the phrase, and the next term's token in that occurrence.
    std::uint32_t distance = 0;
    std::uint32_t next_token = 0;
  };

  /// `phrase_positions` holds each term's position within the phrase, in ascending order.
  ExtentMatcher(std::vector<std::uint32_t> phrase_positions, std::uint32_t slop)
      : phrase_positions_(std::move(phrase_positions)), slop_(slop) {}

  /// Returns the first term's tokens at which the phrase occurs, in ascending order. They are valid until the
  /// next call. `read_tokens(term, tokens)` must append the tokens of a term, in any order.
  template <class ReadTokens>
  std::span<const Token> find_matches(const ReadTokens& read_tokens) {
    tokens_.resize(phrase_positions_.size());
    for (std::size_t term = tokens_.size(); term-- > 0;) {
      std::vector<Token>& tokens = tokens_[term];
      tokens.clear();
      read_tokens(term, tokens);
      if (term + 1 < tokens_.size()) {
        for (Token& token : tokens) link_next_token(term, token);
        std::erase_if(tokens, [&](const Token& token) { return token.distance > slop_; });
      }
      if (tokens.empty()) return {};
      const auto get_sort_key = [](const Token& token) {
        return token.extent.get_start() << 4 | token.extent.word_count;
      };
      if (!std::ranges::is_sorted(tokens, {}, get_sort_key)) std::ranges::sort(tokens, {}, get_sort_key);
    }
    return tokens_[0];
  }

  /// Calls `visit(label)` for each token of the occurrence that starts at `first_token`.
  template <class Visit>
  void for_each_label(const Token& first_token, const Visit& visit) const {
    const Token* token = &first_token;
    visit(token->label);
    for (std::size_t term = 1; term < tokens_.size(); ++term) {
      token = &tokens_[term][token->next_token];
      visit(token->label);
    }
  }

 private:
  /// Sets `token.distance`, to more than the slop if the phrase does not continue after `token`.
  void link_next_token(std::size_t term, Token& token) const {
    const std::vector<Token>& next_tokens = tokens_[term + 1];
    const std::int64_t expected_skip = phrase_positions_[term + 1] - phrase_positions_[term] - 1;
    const std::uint64_t end = token.extent.get_end();
    const auto end_position = static_cast<std::int64_t>(end >> 4);
    token.distance = slop_ + 1;
    for (auto next = std::ranges::lower_bound(next_tokens, end, {},
                                              [](const Token& other) { return other.extent.get_start(); });
         next != next_tokens.end() && next->extent.position <= end_position + expected_skip + slop_; ++next) {
      const bool skips_parts = next->extent.part > 0 && next->extent.get_start() != end;
      const std::int64_t skip = next->extent.position - end_position + (skips_parts ? 1 : 0);
      const auto distance = static_cast<std::uint32_t>(next->distance + std::abs(skip - expected_skip));
      if (distance >= token.distance) continue;
      token.distance = distance;
      token.next_token = static_cast<std::uint32_t>(next - next_tokens.begin());
    }
  }

  std::vector<std::uint32_t> phrase_positions_;
  std::uint32_t slop_;
  /// For each term, the tokens from which the rest of the phrase occurs.
  std::vector<std::vector<Token>> tokens_;
};

}  // namespace corymb
