#include "search/query/text_clauses.hpp"

#include "analysis/tokenizer.hpp"
#include "lexical/terms/synonyms.hpp"
#include "search/query/compounds.hpp"
#include "search/query/limits.hpp"
#include "search/query/rewrites.hpp"

namespace corymb {
namespace {

using ExpansionKind = AnalyzedQuery::ExpansionKind;

/// A compound with a word of this many letters, such as "p53-dependent", is not a model number.
constexpr std::size_t kMinOrdinaryWordLength = 4;
/// A letter that is in more than this share of the documents is an article or a preposition. In the middle of
/// a query, it is then searched for only after a word that is in at most kMaxLetterWordDocs documents.
constexpr std::uint64_t kFrequentLetterDivisor = 4;
constexpr std::uint64_t kMaxLetterWordDocs = 256;

/// Adds a clause that matches `tokens`, or any rewrite of them, as a phrase. `first_position` is the position
/// of the first token in the query.
std::uint32_t add_rewritten_phrase(std::span<const Token> tokens, std::size_t first_position,
                                   std::span<const Rewrite> rewrites, std::string_view text,
                                   std::uint32_t slop, ClauseBuilder& builder) {
  builder.add_expansion(tokens, ExpansionKind::kOriginal);
  for (const std::vector<Token>& phrase : rewrite_phrase(tokens, first_position, rewrites))
    builder.add_expansion(phrase, ExpansionKind::kRewrite, kRewritePenalty);
  return builder.finish_clause(text, slop);
}

/// Converts the tokens of one Match to clauses, for one text group.
class MatchExpander {
 public:
  MatchExpander(const Match& match, const TermDictionary& dictionary, ClauseBuilder& builder)
      : match_(match),
        dictionary_(dictionary),
        analyzer_(dictionary.analyzer()),
        builder_(builder),
        synonym_table_(match.synonyms ? &match.synonyms->tables.at(analyzer_.group_index) : nullptr),
        text_(analyzer_.analyze_text(match.text)),
        tokens_(text_.tokens),
        stop_word_count_(std::ranges::count_if(tokens_, &Token::is_stop_word)) {
    if (match.fuzzy != Fuzziness::kNever || match.synonyms)
      validate_term_count(tokens_, "a Match with fuzzy or synonyms");
    rewrites_ = find_rewrites(text_, dictionary);
  }

  void add_clauses(MinShouldMatchBuilder* operands) {
    builder_.reserve_clauses(tokens_.size());
    for (std::size_t position = 0; position < tokens_.size();) {
      const std::optional<SynonymTable::Expansion> synonyms =
          synonym_table_ == nullptr ? std::nullopt
                                    : synonym_table_->find_expansion(tokens_.subspan(position));
      const std::size_t model_number_length = synonyms ? 0 : get_model_number_length(position);
      const std::span<const Token> unit = tokens_.subspan(
          position, synonyms ? synonyms->length : std::max<std::size_t>(1, model_number_length));
      const std::uint32_t model_number_clause =
          model_number_length == 0
              ? ClauseBuilder::kNoClause
              : add_rewritten_phrase(unit, position, rewrites_, get_text(unit), 0, builder_);
      for (const Token& token : unit) {
        // A rule whose source is only stop words applies to the first of them.
        const bool has_synonyms =
            synonyms && (!token.is_stop_word() ||
                         (&token == unit.data() && std::ranges::all_of(unit, &Token::is_stop_word)));
        const std::uint32_t clause = model_number_length > 0
                                         ? model_number_clause
                                         : add_token_clause(position, has_synonyms ? &*synonyms : nullptr);
        if (operands != nullptr) {
          operands->add_token(position, is_searched(token) ? token.term : std::string_view(),
                              static_cast<char>((is_completed(position) ? 1 : 0) + (has_synonyms ? 2 : 0)),
                              clause);
        }
        if (model_number_length == 0 && !synonyms) add_letter_clause(position);
        ++position;
      }
    }
  }

 private:
  /// A stop word is searched for only if the query has no other word.
  bool is_searched(const Token& token) const {
    return !token.term.empty() && (stop_word_count_ == tokens_.size() || !token.is_stop_word());
  }

  std::string_view get_text(std::span<const Token> tokens) const {
    return std::string_view(match_.text)
        .substr(tokens.front().begin, tokens.back().end - tokens.front().begin);
  }

  /// Returns the joined form of the compound that has the token at `position`, or null if there is none.
  const DerivedTerm* find_compound(std::size_t position) const {
    if (tokens_.size() > kMaxExpandedTokens) return nullptr;
    const auto compound = std::ranges::find_if(text_.derived_terms, [&](const DerivedTerm& derived) {
      return derived.derivation == Derivation::kJoined && position >= derived.extent.position &&
             position < derived.extent.position + derived.extent.word_count;
    });
    return compound == text_.derived_terms.end() ? nullptr : &*compound;
  }

  /// Only an unfinished last token is expanded as a prefix. A custom tokenizer's offsets are unreliable, so
  /// its last token counts as unfinished unless the text ends with a space.
  bool is_unfinished_prefix(std::size_t position) const {
    if (!match_.prefix || position + 1 < tokens_.size()) return false;
    const Token& token = tokens_[position];
    return analyzer_.group.has_custom_tokenizer
               ? !match_.text.ends_with(' ')
               : token.end == match_.text.size() && strip_possessive(token.word) == token.word;
  }

  /// Chinese, Japanese and Korean text is indexed as bigrams, so a single character must match the bigrams
  /// that start or end with it.
  bool expands_to_bigrams(const Token& token) const {
    return is_single_cjk_character(token.word, analyzer_.group.get_version()) && is_searched(token) &&
           !analyzer_.group.has_custom_tokenizer && tokens_.size() <= kMaxExpandedTokens;
  }

  bool is_completed(std::size_t position) const {
    return is_unfinished_prefix(position) || expands_to_bigrams(tokens_[position]);
  }

  /// Returns whether a live document contains `token`, in this text group or in another one that has the
  /// same words.
  bool is_in_any_group(const Token& token) const {
    bool is_indexed = dictionary_.has_term(token);
    const std::span<const TextGroup> groups = dictionary_.snapshot().schema->text_groups;
    for (std::size_t group = 0; group < groups.size() && !is_indexed && !analyzer_.group.has_custom_tokenizer;
         ++group) {
      if (group == analyzer_.group_index || groups[group].has_custom_tokenizer) continue;
      const FieldAnalyzer analyzer = dictionary_.snapshot().make_analyzer(group, analyzer_.normalizer);
      is_indexed = TermDictionary(dictionary_.snapshot(), analyzer)
                       .has_term({"", analyzer.analyze_word(token.word), 0, 0});
    }
    return is_indexed;
  }

  /// Returns the number of tokens of the model number at `position`, or 0 if none starts there. A model
  /// number such as "WH-1000XM4" is a compound that a document contains, with a word that mixes letters and
  /// digits, and no ordinary word. Its words mean nothing by themselves, so it is matched as a whole.
  std::size_t get_model_number_length(std::size_t position) const {
    const DerivedTerm* compound = find_compound(position);
    if (compound == nullptr || compound->extent.position != position ||
        is_unfinished_prefix(position + compound->extent.word_count - 1) ||
        match_.fuzzy == Fuzziness::kAlways)
      return 0;
    bool has_mixed_word = false;
    for (const Token& token : tokens_.subspan(position, compound->extent.word_count)) {
      const bool has_digit = std::ranges::any_of(token.word, is_ascii_digit);
      if (!has_digit && count_chars(token.word) >= kMinOrdinaryWordLength) return 0;
      has_mixed_word |= has_digit && token.word.find_first_not_of("0123456789.,") != std::string::npos;
    }
    return has_mixed_word && is_in_any_group(compound->token) ? compound->extent.word_count : 0;
  }

  bool needs_correction(std::size_t position, bool has_synonyms) const {
    const Token& token = tokens_[position];
    if (match_.fuzzy == Fuzziness::kNever || token.is_stop_word() ||
        (analyzer_.group.has_derived_words() && is_ngram(token.word, analyzer_.group.get_version())))
      return false;
    const auto is_other_spelling = [&](const Rewrite& rewrite) {
      return rewrite.covers(position) && rewrite.tokens.size() == 1;
    };
    return match_.fuzzy == Fuzziness::kAlways ||
           !(has_synonyms || std::ranges::any_of(rewrites_, is_other_spelling) || is_in_any_group(token));
  }

  /// Adds the clause of the token at `position`, and returns its index. `synonyms` may be null.
  std::uint32_t add_token_clause(std::size_t position, const SynonymTable::Expansion* synonyms) {
    const Token& token = tokens_[position];
    const bool keeps_source = synonyms == nullptr || synonyms->keeps_source;
    const bool is_original_searched = keeps_source && is_searched(token);
    const ExpansionOptions options{needs_correction(position, synonyms != nullptr), is_completed(position),
                                   expands_to_bigrams(token)};
    const bool has_spellings = options.is_prefix || (options.is_fuzzy && keeps_source);
    const bool has_compounds = analyzer_.group.has_closed_compounds && is_original_searched &&
                               !token.is_stop_word() && tokens_.size() <= kMaxExpandedTokens;
    const DerivedTerm* unfinished_compound =
        is_original_searched ? find_unfinished_compound(position) : nullptr;
    const auto is_applicable = [&](const Rewrite& rewrite) {
      return is_original_searched && rewrite.covers(position);
    };
    if (synonyms == nullptr && !has_spellings && !has_compounds && unfinished_compound == nullptr &&
        std::ranges::none_of(rewrites_, is_applicable))
      return is_original_searched ? builder_.add_term_clause(token) : ClauseBuilder::kNoClause;

    if (is_original_searched) builder_.add_expansion({&token, 1}, ExpansionKind::kOriginal);
    if (synonyms != nullptr) add_synonyms(*synonyms, 0);
    for (const Rewrite& rewrite : rewrites_) {
      if (is_applicable(rewrite))
        builder_.add_expansion(rewrite.tokens, ExpansionKind::kRewrite, rewrite.penalty);
    }
    if (has_compounds)
      builder_.add_spellings(token, find_compounds(token, dictionary_), ExpansionKind::kCompound);
    if (has_spellings) add_spellings(token, options);
    if (unfinished_compound != nullptr) add_compound_completions(token, unfinished_compound->token);
    return builder_.finish_clause(token.word);
  }

  void add_synonyms(const SynonymTable::Expansion& synonyms, std::uint32_t penalty) {
    for (const std::span<const Token> target : synonyms.targets)
      builder_.add_expansion(target, ExpansionKind::kSynonym, penalty);
  }

  /// Adds the corrections and completions of `token`, and the synonyms of those that are in a rule.
  void add_spellings(const Token& token, ExpansionOptions options) {
    std::vector<Spelling> spellings = find_spellings(dictionary_, token.word, options);
    if (options.is_fuzzy && options.is_prefix &&
        analyzer_.group.get_version() != AnalyzerVersion::kVersion1) {
      // What was typed is more likely unfinished than wrong, so its completions outrank every correction.
      const std::vector<Spelling> completions =
          find_spellings(dictionary_, token.word, {false, true, options.is_suffix});
      for (Spelling& spelling : spellings) spelling.penalty += completions.empty() ? 0 : 1;
      spellings.insert(spellings.end(), completions.begin(), completions.end());
    }
    // The documents may have only another inflection: "eabuds" is two edits from "earbud", but its stem is
    // one.
    if (options.is_fuzzy && spellings.empty() && analyzer_.group.has_derived_words() &&
        token.term != token.word)
      spellings = find_spellings(dictionary_, token.term, {.is_fuzzy = true, .is_prefix = false});
    builder_.add_spellings(token, spellings, ExpansionKind::kSpelling);
    if (synonym_table_ == nullptr) return;
    std::vector<WordTrie::WordMatch> sources;
    find_word_matches(synonym_table_->source_trie(), analyzer_.fold_word(token.word), options, sources);
    for (const auto& [source, penalty] : sources) {
      const Token& source_token = synonym_table_->get_source(source);
      if (source_token.term != token.term)
        add_synonyms(*synonym_table_->find_expansion({&source_token, 1}), penalty);
    }
  }

  /// In an unfinished compound such as "wi-f", each word also matches the completions of the joined form.
  void add_compound_completions(const Token& token, const Token& joined) {
    std::vector<Spelling> completions = find_spellings(dictionary_, joined.word, {false, true});
    for (Spelling& completion : completions) completion.penalty += kRewritePenalty;
    builder_.add_spellings(token, completions, ExpansionKind::kSpelling);
  }

  const DerivedTerm* find_unfinished_compound(std::size_t position) const {
    const DerivedTerm* compound = match_.prefix ? find_compound(position) : nullptr;
    return compound != nullptr &&
                   is_unfinished_prefix(compound->extent.position + compound->extent.word_count - 1)
               ? compound
               : nullptr;
  }

  /// A one-letter stop word can name a kind of the word beside it, as in "vitamin a" and "A-line". The two
  /// then score again as a phrase. The clause matches no document that the word does not, and is never
  /// required.
  void add_letter_clause(std::size_t position) {
    const Token& letter = tokens_[position];
    if (letter.term.empty() || is_searched(letter) || count_chars(letter.word) != 1 ||
        tokens_.size() > kMaxExpandedTokens)
      return;
    const DerivedTerm* compound = find_compound(position);
    const bool starts_compound = compound != nullptr && compound->extent.position == position;
    if (!starts_compound && position == 0) return;
    const std::span<const Token> pair = tokens_.subspan(starts_compound ? position : position - 1, 2);
    const bool is_capital = get_text({&letter, 1}) != std::string_view(letter.term).substr(1);
    if (std::ranges::all_of(pair, &Token::is_stop_word) ||
        !(compound != nullptr || is_capital || position + 1 == tokens_.size() ||
          is_inner_letter_meaningful(pair[0], letter)))
      return;
    builder_.add_expansion(pair, ExpansionKind::kOriginal);
    builder_.finish_clause(get_text(pair));
  }

  bool is_inner_letter_meaningful(const Token& previous_word, const Token& letter) const {
    return stop_word_count_ == 1 && tokens_.size() <= kMaxKeywordQueryTokens &&
           (dictionary_.count_docs(previous_word, Occurrences::kAll) <= kMaxLetterWordDocs ||
            dictionary_.count_docs(letter, Occurrences::kAll) * kFrequentLetterDivisor <=
                dictionary_.count_all_docs());
  }

  const Match& match_;
  const TermDictionary& dictionary_;
  const FieldAnalyzer& analyzer_;
  ClauseBuilder& builder_;
  /// Null if the Match has no synonyms.
  const SynonymTable* synonym_table_;
  AnalyzedText text_;
  std::span<const Token> tokens_;
  std::size_t stop_word_count_;
  std::vector<Rewrite> rewrites_;
};

}  // namespace

void add_match_clauses(const Match& match, const TermDictionary& dictionary, ClauseBuilder& builder,
                       MinShouldMatchBuilder* operands) {
  MatchExpander(match, dictionary, builder).add_clauses(operands);
}

void add_phrase_clause(const Phrase& phrase, const TermDictionary& dictionary, ClauseBuilder& builder) {
  const AnalyzedText text = dictionary.analyzer().analyze_text(phrase.text);
  validate_term_count(text.tokens, "a Phrase");
  if (text.tokens.size() == 1 &&
      is_single_cjk_character(text.tokens[0].word, dictionary.analyzer().group.get_version())) {
    add_match_clauses(Match{phrase.text}, dictionary, builder, nullptr);
    return;
  }
  add_rewritten_phrase(text.tokens, 0, find_rewrites(text, dictionary), phrase.text, phrase.slop, builder);
}

}  // namespace corymb
