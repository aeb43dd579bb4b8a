#include "search/query/compounds.hpp"

#include "analysis/char_class.hpp"
#include "index/global_statistics.hpp"

namespace corymb {
namespace {

/// The minimum number of characters in each constituent of a compound.
constexpr std::size_t kMinConstituentLength = 3;
/// Many unrelated words end with any shorter string, so it counts only after another term of the index.
constexpr std::size_t kMinUnverifiedLength = 4;

/// Returns whether `modifier` is a term, possibly followed by a linking element of up to two letters.
bool is_known_modifier(std::string_view modifier, const TermDictionary& dictionary) {
  bool is_known = false;
  for (std::size_t link_size = 0; link_size <= 2 && modifier.size() >= kMinConstituentLength + link_size;
       ++link_size)
    is_known |= dictionary.has_term({"", std::string(modifier.substr(0, modifier.size() - link_size)), 0, 0});
  return is_known;
}

}  // namespace

std::vector<Spelling> find_compounds(const Token& token, const TermDictionary& dictionary) {
  const FieldAnalyzer& analyzer = dictionary.analyzer();
  const std::string spelling = analyzer.fold_word(token.word);
  if (std::ranges::any_of(spelling, is_ascii_digit)) return {};
  // The penalty of a compound that still has to be verified.
  constexpr std::uint32_t kUnverifiedPenalty = 0;
  const auto find_matches = [&](const Segment& segment, std::vector<WordTrie::WordMatch>& matches) {
    std::vector<std::uint32_t> words;
    for (const std::string_view suffix : {std::string_view(token.term), std::string_view(spelling)}) {
      if (count_chars(suffix) < kMinConstituentLength) continue;
      words.clear();
      segment.get_suffix_index(analyzer).find_words(suffix, kMinConstituentLength, words);
      for (const std::uint32_t match : words)
        matches.push_back({match, count_chars(spelling) < kMinUnverifiedLength ? kUnverifiedPenalty : 1});
    }
    if (count_chars(spelling) < kMinUnverifiedLength) return;
    std::vector<WordTrie::WordMatch> completions;
    segment.get_word_trie(analyzer).find_with_prefix(spelling, 0, completions);
    for (const WordTrie::WordMatch& completion : completions) {
      const std::string_view compound = segment.text(analyzer.group_index).words()[completion.word];
      if (count_chars(compound) >= count_chars(spelling) + kMinUnverifiedLength)
        matches.push_back({completion.word, 2});
    }
  };
  std::vector<Spelling> compounds = collect_spellings(dictionary, find_matches, [&] {
    return make_statistics_key(GlobalStatistics::kSpellingKeyPrefix, "compounds", analyzer.group_index,
                               spelling);
  });
  std::erase_if(compounds, [&](const Spelling& compound) {
    return compound.penalty == kUnverifiedPenalty &&
           !(compound.term.ends_with(token.term) &&
             is_known_modifier(compound.term.substr(0, compound.term.size() - token.term.size()),
                               dictionary));
  });
  for (Spelling& compound : compounds) compound.penalty = std::max<std::uint32_t>(compound.penalty, 1);
  return compounds;
}

}  // namespace corymb
