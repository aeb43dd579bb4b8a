#include "search/query/rewrites.hpp"

#include <algorithm>

#include "analysis/tokenizer.hpp"
#include "search/query/limits.hpp"

namespace corymb {
namespace {

// A split is matched as a phrase, which costs far more than a term, and in a large index nearly every word
// has some split or join. These limits keep the ones that are likely to add relevant documents.

/// A word that more documents contain is an established spelling, and is not split.
constexpr std::uint64_t kMaxRareWordDocs = 32;
/// A word that some document contains is not split into words that are all in more documents than this.
constexpr std::uint64_t kMaxSplitDocs = 1024;
/// Regardless of those limits, a word with a digit is split if it is at most this many times as frequent as
/// each of its parts is as a word. "16GB" is then split, because "16" and "GB" are words, but "IPv6" is not.
constexpr std::uint64_t kMaxPartRatio = 8;
/// Two words are joined if the rarer one is at most this many times as frequent as the joined word.
constexpr std::uint64_t kMaxJoinRatio = 32;

constexpr std::size_t kMinSplitWordLength = 4;
constexpr std::size_t kMaxSplitWordLength = 32;
constexpr std::size_t kMaxSplitsPerWord = 3;
/// The stem of two joined words is assumed to lack at most kMaxStemmedBytes, and to keep at least
/// kMinKeptBytes of the second word.
constexpr std::size_t kMaxStemmedBytes = 3;
constexpr std::size_t kMinKeptBytes = 3;
constexpr std::size_t kMaxSingleRewritePhrases = 8;

/// The penalties for splitting a word, and for rewriting an identifier, that a document contains as typed.
/// The pieces are ordinary words, which other documents may repeat many times.
constexpr std::uint32_t kKnownWordSplitPenalty = 2;
constexpr std::uint32_t kIdentifierRewritePenalty = 4;

bool has_digit(const Token& token) { return std::ranges::any_of(token.word, is_ascii_digit); }

class RewriteFinder {
 public:
  RewriteFinder(const AnalyzedText& text, const TermDictionary& dictionary)
      : tokens_(text.tokens),
        derived_terms_(text.derived_terms),
        dictionary_(dictionary),
        analyzer_(dictionary.analyzer()) {}

  std::vector<Rewrite> find_all() {
    const auto needs_folding = [&](const Token& token) {
      return !is_ascii(token.word) && !is_ngram(token.word, analyzer_.group.get_version());
    };
    if (analyzer_.group.tokenizer_options.is_turkish || std::ranges::any_of(tokens_, needs_folding)) {
      std::vector<std::string_view> words;
      for (const Token& token : tokens_) words.push_back(token.word);
      spellings_ = analyzer_.fold_words(words);
    }
    if (const StringTable* table = analyzer_.get_table_to_prefetch()) prefetch_joins(*table);
    std::vector<bool> has_parts(derived_terms_.empty() ? 0 : tokens_.size());
    std::vector<Token> parts;
    for (const auto& [token, derivation, extent] : derived_terms_) {
      if (derivation == Derivation::kPlain) add_plain_form(token, extent.position);
      if (derivation == Derivation::kJoined) add_joined_compound(token, extent);
      if (derivation != Derivation::kPart) continue;
      // `extent.part` need not start at 0, because the tokenizer drops a part whose plain form is empty.
      if (!has_parts[extent.position]) parts.clear();
      parts.push_back(token);
      has_parts[extent.position] = true;
      if (extent.word_count > 0) add_parts(parts, extent.position);
    }
    for (std::uint32_t position = 0; position < tokens_.size(); ++position) {
      if (is_ngram(tokens_[position].word, analyzer_.group.get_version())) continue;
      if (has_parts.empty() || !has_parts[position]) add_dictionary_splits(position);
      if (position + 1 < tokens_.size()) add_joined_pair(position);
    }
    if (!std::ranges::is_sorted(rewrites_, {}, &Rewrite::position))
      std::ranges::stable_sort(rewrites_, {}, &Rewrite::position);
    return std::move(rewrites_);
  }

 private:
  std::string_view get_spelling(std::size_t position) const {
    return spellings_.empty() ? strip_possessive(tokens_[position].word) : spellings_[position];
  }

  /// Ignores a duplicate, and a rewrite to stop words alone.
  void add_rewrite(Rewrite rewrite) {
    const auto is_duplicate = [&](const Rewrite& other) {
      return other.position == rewrite.position && other.token_count == rewrite.token_count &&
             std::ranges::equal(other.tokens, rewrite.tokens, {}, &Token::term, &Token::term);
    };
    if (std::ranges::all_of(rewrite.tokens, &Token::is_stop_word) ||
        std::ranges::any_of(rewrites_, is_duplicate))
      return;
    const Token& token = tokens_[rewrite.position];
    const bool is_identifier = token.word.find('_') != std::string::npos;
    if (rewrite.token_count == 1 && (is_identifier || (rewrite.tokens.size() > 1 && !has_digit(token))) &&
        dictionary_.has_term(token, Occurrences::kPrimary))
      rewrite.penalty = is_identifier ? kIdentifierRewritePenalty : kKnownWordSplitPenalty;
    rewrites_.push_back(std::move(rewrite));
  }

  /// Returns the number of documents that contain the rarest of `tokens`. Every token is looked up, so that
  /// shards collect all the counts in one round trip.
  std::uint64_t count_rarest_docs(std::span<const Token> tokens, Occurrences occurrences) const {
    std::uint64_t min_count = UINT64_MAX;
    for (const Token& token : tokens)
      min_count = std::min(min_count, dictionary_.count_docs(token, occurrences));
    return min_count;
  }

  /// Returns whether a word that is in `doc_count` documents may be split into `pieces`.
  bool is_useful_split(std::uint64_t doc_count, std::span<const Token> pieces) const {
    if (doc_count > kMaxRareWordDocs) return false;
    const std::uint64_t piece_doc_count = count_rarest_docs(pieces, Occurrences::kAll);
    return piece_doc_count > 0 && (doc_count == 0 || piece_doc_count <= kMaxSplitDocs);
  }

  /// Adds `joined` for the two tokens at `position` if enough documents have it. Returns whether it did.
  bool try_add_join(const Token& joined, std::uint32_t position) {
    const std::uint64_t doc_count = dictionary_.count_docs(joined, Occurrences::kPrimary);
    if (doc_count == 0 ||
        doc_count * kMaxJoinRatio < count_rarest_docs(tokens_.subspan(position, 2), Occurrences::kPrimary))
      return false;
    add_rewrite({position, 2, {joined}});
    return true;
  }

  void add_plain_form(const Token& plain, std::uint32_t position) {
    if (plain.term != tokens_[position].term && dictionary_.has_term(plain))
      add_rewrite({position, 1, {plain}});
  }

  /// The words of a compound already match the documents that write it as the query does, so its joined form
  /// is needed only if a document has it as one word. A model number is the exception, because documents
  /// punctuate it at different positions.
  void add_joined_compound(const Token& joined, TokenExtent extent) {
    if (dictionary_.has_term(joined, has_digit(joined) ? Occurrences::kAll : Occurrences::kPrimary))
      add_rewrite({extent.position, extent.word_count, {joined}});
  }

  void add_parts(const std::vector<Token>& parts, std::uint32_t position) {
    const std::uint64_t doc_count = dictionary_.count_docs(tokens_[position], Occurrences::kPrimary);
    if (is_useful_split(doc_count, parts) ||
        (doc_count > 0 && has_digit(tokens_[position]) &&
         doc_count <= kMaxPartRatio * count_rarest_docs(parts, Occurrences::kPrimary)))
      add_rewrite({position, 1, parts});
  }

  bool is_keyword_query() const { return tokens_.size() <= kMaxKeywordQueryTokens; }

  bool is_term(std::string_view text) const {
    return dictionary_.may_have_term(text) && dictionary_.has_term({"", std::string(text), 0, 0});
  }

  /// Returns whether `text` is a term or a word of the documents, without calling the stemmer. If the group
  /// does not count words, a term followed by an ending of up to two bytes is taken to be one.
  bool is_likely_word(std::string_view text) const {
    if (analyzer_.group.counts_words) return dictionary_.has_word(text) || is_term(text);
    bool is_likely = is_term(text);
    for (std::size_t removed = 1; removed <= 2 && !is_likely && text.size() >= kMinKeptBytes + removed;
         ++removed)
      is_likely = is_term(text.substr(0, text.size() - removed));
    return is_likely;
  }

  /// Splits a rare word into two words of the index, as "bluefox" into "blue fox". A sentence has enough
  /// other words, so only an absent word is split in it. The same holds without positions, where the two
  /// words need not be adjacent in a document, and neither may be a stop word.
  void add_dictionary_splits(std::uint32_t position) {
    const bool has_positions = analyzer_.group.positions;
    const std::uint64_t max_doc_count = has_positions && is_keyword_query() ? kMaxRareWordDocs : 0;
    if (tokens_[position].is_stop_word()) return;
    const std::uint64_t doc_count =
        dictionary_.count_docs(tokens_[position], Occurrences::kPrimary, max_doc_count + 1);
    if (doc_count > max_doc_count) return;
    const std::string_view word = get_spelling(position);
    if (count_chars(word) < kMinSplitWordLength || count_chars(word) > kMaxSplitWordLength) return;
    std::vector<std::string_view> pieces;
    for (std::size_t offset = 1; offset < word.size(); ++offset) {
      const std::string_view left = word.substr(0, offset);
      const std::string_view right = word.substr(offset);
      if (is_continuation_byte(right[0]) || !can_join_words(left, right, 0)) continue;
      // The longer piece is less likely to be a word, so it is looked up first.
      const auto [shorter, longer] =
          std::minmax(left, right, [](auto a, auto b) { return a.size() < b.size(); });
      if (!is_likely_word(longer) || !is_likely_word(shorter)) continue;
      pieces.insert(pieces.end(), {left, right});
    }
    if (pieces.empty()) return;
    std::vector<std::string> terms = analyzer_.analyze_words(pieces);
    std::vector<std::vector<Token>> splits;
    for (std::size_t i = 0; i < pieces.size(); i += 2) {
      std::vector<Token> split = {{std::string(pieces[i]), std::move(terms[i]), 0, 0},
                                  {std::string(pieces[i + 1]), std::move(terms[i + 1]), 0, 0}};
      if ((has_positions || std::ranges::none_of(split, &Token::is_stop_word)) &&
          is_useful_split(doc_count, split))
        splits.push_back(std::move(split));
    }
    std::ranges::stable_sort(splits, std::greater(), [](const std::vector<Token>& split) {
      return std::min(split[0].word.size(), split[1].word.size());
    });
    splits.resize(std::min(splits.size(), kMaxSplitsPerWord));
    for (std::vector<Token>& split : splits) add_rewrite({position, 1, std::move(split)});
  }

  /// Returns a view of `joined_`, which is valid until the next call.
  std::string_view concatenate_stems(std::string_view left, std::string_view right) {
    joined_.clear();
    return joined_.append(left).append(right);
  }

  /// Returns what the token at `position` contributes to the stem of a join in which it is the second word.
  std::string_view get_right_stem(std::size_t position) const {
    return tokens_[position].is_stop_word() ? get_spelling(position) : tokens_[position].term;
  }

  /// Returns how many bytes may be removed from the end of a join's stem. A stemmer removes more from a long
  /// word than from a short one: "base" is kept, but "database" becomes "databas".
  std::size_t get_max_removed_bytes(std::string_view right_stem) const {
    if (!is_keyword_query() || right_stem.size() < kMinKeptBytes) return 0;
    return std::min(kMaxStemmedBytes, right_stem.size() - kMinKeptBytes);
  }

  /// Prefetches the slots of the stems that `add_joined_pair` looks up, so that their cache misses overlap.
  void prefetch_joins(const StringTable& table) {
    for (std::size_t position = 1; position < tokens_.size(); ++position) {
      if (!is_keyword_query() && (tokens_[position - 1].is_stop_word() || tokens_[position].is_stop_word()))
        continue;
      const std::string_view right_stem = get_right_stem(position);
      const std::string_view stem = concatenate_stems(get_spelling(position - 1), right_stem);
      for (std::size_t removed = 0; removed <= get_max_removed_bytes(right_stem); ++removed)
        table.prefetch_slot(stem.substr(0, stem.size() - removed));
    }
  }

  /// Joins two adjacent words, as "otter box" into "otterbox". Calling the stemmer for every pair would be
  /// slow, so the likely stems of the joined word are looked up first.
  void add_joined_pair(std::uint32_t position) {
    const Token& left = tokens_[position];
    const Token& right = tokens_[position + 1];
    const std::string_view left_spelling = get_spelling(position);
    const std::string_view right_spelling = get_spelling(position + 1);
    const bool has_stop_word = left.is_stop_word() || right.is_stop_word();
    if ((has_stop_word && !is_keyword_query()) || (left.is_stop_word() && right.is_stop_word()) ||
        left_spelling.empty() || right_spelling.empty() ||
        !can_join_words(left_spelling, right_spelling, left_spelling.size() + right_spelling.size()))
      return;
    const std::string_view right_stem = get_right_stem(position + 1);
    const auto try_stem = [&](std::string_view left_stem) {
      return dictionary_.may_have_term(concatenate_stems(left_stem, right_stem)) &&
             try_add_join({std::string(left_spelling).append(right_spelling), joined_, 0, 0}, position);
    };
    // A stemmer may remove the accents of the left word.
    if (try_stem(left_spelling) || (!is_ascii(left_spelling) && !left.is_stop_word() && try_stem(left.term)))
      return;
    const std::size_t max_removed_bytes = get_max_removed_bytes(right_stem);
    if (max_removed_bytes == 0) return;
    const std::string_view stem = concatenate_stems(left_spelling, right_stem);
    for (std::size_t removed = 1; removed <= max_removed_bytes; ++removed) {
      const std::string_view shorter_stem = stem.substr(0, stem.size() - removed);
      if (!dictionary_.may_have_term(shorter_stem)) continue;
      const Token joined{std::string(left_spelling).append(right_spelling), std::string(shorter_stem), 0, 0};
      if (dictionary_.has_term(joined) && analyzer_.analyze_word(joined.word) == joined.term)
        try_add_join(joined, position);
    }
  }

  std::span<const Token> tokens_;
  std::span<const DerivedTerm> derived_terms_;
  const TermDictionary& dictionary_;
  const FieldAnalyzer& analyzer_;
  /// The spelling of each token. Empty if no token needs folding.
  std::vector<std::string> spellings_;
  /// A buffer that avoids an allocation for each pair of words.
  std::string joined_;
  std::vector<Rewrite> rewrites_;
};

}  // namespace

std::vector<Rewrite> find_rewrites(const AnalyzedText& text, const TermDictionary& dictionary) {
  if (!dictionary.analyzer().group.has_derived_words() || text.tokens.size() > kMaxExpandedTokens) return {};
  return RewriteFinder(text, dictionary).find_all();
}

std::vector<std::vector<Token>> rewrite_phrase(std::span<const Token> tokens, std::size_t first_position,
                                               std::span<const Rewrite> rewrites) {
  std::vector<const Rewrite*> inner_rewrites;
  for (const Rewrite& rewrite : rewrites) {
    if (rewrite.position >= first_position &&
        rewrite.position + rewrite.token_count <= first_position + tokens.size())
      inner_rewrites.push_back(&rewrite);
  }
  std::vector<std::vector<Token>> phrases;
  const auto add_phrase = [&](std::span<const Rewrite* const> applied_rewrites,
                              std::size_t min_applied_count) {
    std::vector<Token> phrase;
    std::size_t applied_count = 0;
    auto next_token = tokens.begin();
    for (const Rewrite* rewrite : applied_rewrites) {
      const auto first_token =
          tokens.begin() + static_cast<std::ptrdiff_t>(rewrite->position - first_position);
      if (first_token < next_token) continue;
      phrase.insert(phrase.end(), next_token, first_token);
      phrase.insert(phrase.end(), rewrite->tokens.begin(), rewrite->tokens.end());
      next_token = first_token + rewrite->token_count;
      ++applied_count;
    }
    if (applied_count < min_applied_count) return;
    phrase.insert(phrase.end(), next_token, tokens.end());
    phrases.push_back(std::move(phrase));
  };
  for (std::size_t i = 0; i < std::min(inner_rewrites.size(), kMaxSingleRewritePhrases); ++i)
    add_phrase({&inner_rewrites[i], 1}, 1);
  add_phrase(inner_rewrites, 2);
  return phrases;
}

}  // namespace corymb
