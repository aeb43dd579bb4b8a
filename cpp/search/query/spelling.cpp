#include "search/query/spelling.hpp"

#include <map>

#include "analysis/tokenizer.hpp"
#include "index/global_statistics.hpp"
#include "search/query/analyzed_query.hpp"
#include "search/query/rewrites.hpp"

namespace corymb {
namespace {

/// Returns text groups that share one tokenization: the group of `field`, or else all groups that use the
/// built-in tokenizer in the version of the first.
std::vector<std::size_t> select_text_groups(const Schema& schema, const std::optional<std::string>& field) {
  if (field || schema.text_groups.empty()) return {schema.require(FieldKind::kText, field).slot};
  std::vector<std::size_t> groups;
  for (std::size_t group = 0; group < schema.text_groups.size(); ++group) {
    const TextGroup& candidate = schema.text_groups[group];
    if (!candidate.has_custom_tokenizer &&
        (groups.empty() || candidate.get_version() == schema.text_groups[groups[0]].get_version()))
      groups.push_back(group);
  }
  if (groups.empty()) groups.push_back(0);
  return groups;
}

/// Returns the spellings of all shards for `key`. If they have not been collected yet, records
/// `local_spellings` for collection and returns none. An entry for `key` itself marks the collection as
/// complete.
std::vector<Spelling> get_global_spellings(const GlobalStatistics& global_statistics, const std::string& key,
                                           std::vector<Spelling> local_spellings) {
  auto entry = global_statistics.totals().find(key);
  if (entry == global_statistics.totals().end()) {
    GlobalStatistics::Counts counts = {{key, 1}};
    for (const Spelling& spelling : local_spellings)
      counts[key + make_statistics_key(static_cast<char>('0' + spelling.penalty), spelling.word,
                                       spelling.term)] += spelling.count;
    for (const auto& [name, count] : counts) global_statistics.get_or_record_total(name, count);
    return {};
  }
  local_spellings.clear();
  for (++entry; entry != global_statistics.totals().end() && entry->first.starts_with(key); ++entry) {
    const std::string_view key_suffix = std::string_view(entry->first).substr(key.size());
    const std::size_t separator = key_suffix.find('\xFF');
    local_spellings.push_back({key_suffix.substr(1, separator - 1),
                               key_suffix.substr(separator + 1, key_suffix.size() - separator - 2),
                               static_cast<std::uint32_t>(key_suffix[0] - '0'), entry->second});
  }
  return local_spellings;
}

/// The candidate corrections for one word of a text.
struct CorrectionCandidates {
  /// Occurrence counts, keyed by penalty and word.
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint64_t> counts;
  bool keeps_original = false;

  void add_spellings(const Token& token, const TermDictionary& dictionary) {
    const TextGroup& group = dictionary.analyzer().group;
    keeps_original |= token.is_stop_word() || token.begin == token.end ||
                      (group.has_derived_words() && is_ngram(token.word, group.get_version()));
    if (keeps_original) return;
    const bool is_stem_indexed = dictionary.has_term(token);
    for (const Spelling& spelling :
         find_spellings(dictionary, token.word, {.is_fuzzy = true, .is_prefix = false})) {
      keeps_original |= spelling.penalty == 0;
      if (!is_stem_indexed || spelling.term == token.term)
        counts[{spelling.penalty, spelling.word}] += spelling.count;
    }
  }

  std::optional<std::string_view> select_best() const {
    if (keeps_original || counts.empty()) return std::nullopt;
    const auto is_worse = [](const auto& a, const auto& b) {
      return std::pair(b.first.first, a.second) < std::pair(a.first.first, b.second);
    };
    return std::ranges::max_element(counts, is_worse)->first.second;
  }
};

}  // namespace

void find_word_matches(const WordTrie& trie, std::string_view spelling, ExpansionOptions options,
                       std::vector<WordTrie::WordMatch>& matches) {
  const std::uint32_t max_edits = options.is_fuzzy ? get_max_edits(spelling) : 0;
  if (options.is_prefix) {
    trie.find_with_prefix(spelling, max_edits, matches);
  } else {
    trie.find_fuzzy(spelling, max_edits, matches);
  }
  if (options.is_suffix) trie.find_with_suffix(spelling, matches);
}

std::vector<Spelling> collect_spellings(
    const TermDictionary& dictionary,
    const std::function<void(const Segment&, std::vector<WordTrie::WordMatch>&)>& find_matches,
    const std::function<std::string()>& make_key) {
  const Snapshot& snapshot = dictionary.snapshot();
  const std::size_t group = dictionary.analyzer().group_index;
  std::vector<Spelling> spellings;
  std::vector<WordTrie::WordMatch> matches;
  for (const auto& segment : snapshot.segments) {
    const InvertedIndex& inverted_index = (*segment)->text(group);
    matches.clear();
    find_matches(*segment->segment(), matches);
    if (spellings.empty()) spellings.reserve(matches.size());
    for (const auto& [word, penalty] : matches) {
      const std::uint64_t count = segment->word_count(group, word);
      if (count > 0)
        spellings.push_back({inverted_index.words()[word],
                             inverted_index.get_term(word),
                             penalty,
                             count,
                             {&inverted_index, inverted_index.get_word_term(word) - kFirstTerm}});
    }
  }
  if (snapshot.global_statistics == nullptr) return spellings;
  return get_global_spellings(*snapshot.global_statistics, make_key(), std::move(spellings));
}

std::vector<Spelling> find_spellings(const TermDictionary& dictionary, std::string_view query_word,
                                     ExpansionOptions options) {
  const FieldAnalyzer& analyzer = dictionary.analyzer();
  const std::string spelling = analyzer.fold_word(query_word);
  const auto find_matches = [&](const Segment& segment, std::vector<WordTrie::WordMatch>& matches) {
    find_word_matches(segment.get_word_trie(analyzer), spelling, options, matches);
  };
  return collect_spellings(dictionary, find_matches, [&] {
    return make_statistics_key(GlobalStatistics::kSpellingKeyPrefix, analyzer.group_index,
                               options.is_fuzzy ? 1 : 0, options.is_prefix ? 1 : 0, options.is_suffix ? 1 : 0,
                               spelling);
  });
}

std::vector<Correction> find_corrections(const Snapshot& snapshot, const Normalizer& normalizer,
                                         std::string_view text, const std::optional<std::string>& field) {
  validate_query_size(text);
  AnalyzedText analyzed;
  std::vector<CorrectionCandidates> candidates;
  bool is_turkish = false;
  for (const std::size_t group : select_text_groups(*snapshot.schema, field)) {
    const FieldAnalyzer analyzer = snapshot.make_analyzer(group, normalizer);
    const TermDictionary dictionary(snapshot, analyzer);
    is_turkish |= analyzer.group.tokenizer_options.is_turkish;
    analyzed = analyzer.analyze_text(text);
    validate_term_count(analyzed.tokens, "a text to correct");
    candidates.resize(analyzed.tokens.size());
    for (const Rewrite& rewrite : find_rewrites(analyzed, dictionary)) {
      const bool is_joined_or_split =
          rewrite.token_count > 1 || (rewrite.tokens.size() > 1 && dictionary.has_phrase(rewrite.tokens));
      for (CorrectionCandidates& covered :
           std::span(candidates).subspan(rewrite.position, rewrite.token_count))
        covered.keeps_original |= is_joined_or_split;
    }
    for (std::size_t i = 0; i < candidates.size(); ++i)
      candidates[i].add_spellings(analyzed.tokens[i], dictionary);
  }
  std::vector<Correction> corrections;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::optional<std::string_view> best_word = candidates[i].select_best();
    if (!best_word) continue;
    std::string word(*best_word);
    for (std::size_t offset = 0; is_turkish && (offset = word.find('I')) != std::string::npos;)
      word.replace(offset, 1, "ı");
    corrections.push_back({analyzed.tokens[i].begin, analyzed.tokens[i].end, std::move(word)});
  }
  return corrections;
}

}  // namespace corymb
