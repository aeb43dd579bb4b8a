#include "lexical/terms/synonyms.hpp"

namespace corymb {
namespace {

/// Appends `token` to the lookup key of a rule's source phrase. A stop word may have no term, so `token.word`
/// is then used, which lets a rule match "IT".
void append_to_key(std::string& key, const Token& token) {
  key += '\xFF';
  key += token.term.empty() ? kStopTermPrefix + token.word : token.term;
}

bool has_term(std::span<const Token> tokens) { return !std::ranges::all_of(tokens, &Token::is_stop_word); }

}  // namespace

SynonymTable::SynonymTable(std::span<const SynonymRule> rules, const FieldAnalyzer& analyzer) {
  const auto analyze_synonym = [&](const std::string& text) {
    std::vector<Token> tokens = analyzer.analyze_text(text).tokens;
    // `resolved_term` points into a segment, and the table outlives the segments.
    for (Token& token : tokens) token.resolved_term = {};
    if (tokens.size() <= kMaxSynonymWords) return tokens;
    throw ValueError("a synonym must have at most " + std::to_string(kMaxSynonymWords) + " words, got " +
                     std::to_string(tokens.size()) + " in the one that starts with '" +
                     std::string(tokens[0].word) + "'");
  };
  for (const SynonymRule& rule : rules) {
    Rule analyzed_rule{{}, rule.replaces};
    for (const std::string& target : rule.targets) {
      std::vector<Token> tokens = analyze_synonym(target);
      if (has_term(tokens)) analyzed_rule.targets.push_back(std::move(tokens));
    }
    if (analyzed_rule.targets.empty()) continue;
    for (const std::string& source : rule.sources) {
      std::string key;
      std::vector<std::uint32_t>* rule_indices = nullptr;
      const std::vector<Token> tokens = analyze_synonym(source);
      if (tokens.size() == 1 && has_term(tokens)) one_word_sources_.push_back(tokens[0]);
      for (const Token& token : tokens) {
        append_to_key(key, token);
        rule_indices = &sources_[key];
      }
      if (rule_indices != nullptr && (rule_indices->empty() || rule_indices->back() != rules_.size()))
        rule_indices->push_back(static_cast<std::uint32_t>(rules_.size()));
    }
    rules_.push_back(std::move(analyzed_rule));
  }
  std::vector<std::string_view> source_words;
  SpellingList list;
  for (const Token& source : one_word_sources_) {
    list.words.push_back(static_cast<std::uint32_t>(source_words.size()));
    source_words.push_back(source.word);
  }
  list.spellings = analyzer.fold_words(source_words);
  source_trie_.emplace(list);
}

std::optional<SynonymTable::Expansion> SynonymTable::find_expansion(std::span<const Token> tokens) const {
  Expansion expansion{0, false, {}};
  std::span<const std::uint32_t> rule_indexes;
  std::string key;
  for (std::size_t length = 1; length <= tokens.size(); ++length) {
    append_to_key(key, tokens[length - 1]);
    const auto entry = sources_.find(key);
    if (entry == sources_.end()) break;
    if (entry->second.empty()) continue;
    expansion.length = length;
    rule_indexes = entry->second;
  }
  if (rule_indexes.empty()) return std::nullopt;
  for (const std::uint32_t rule_index : rule_indexes) {
    expansion.keeps_source |= !rules_[rule_index].replaces;
    expansion.targets.insert(expansion.targets.end(), rules_[rule_index].targets.begin(),
                             rules_[rule_index].targets.end());
  }
  return expansion;
}

}  // namespace corymb
