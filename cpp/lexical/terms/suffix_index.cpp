#include "lexical/terms/suffix_index.hpp"

#include <algorithm>

#include "analysis/char_class.hpp"

namespace corymb {

SuffixIndex::SuffixIndex(const InvertedIndex& inverted_index, const SpellingList& list) {
  const auto add_entry = [&](std::string_view text, std::uint32_t word) {
    entries_.push_back({keys_.size(), static_cast<std::uint32_t>(text.size()), word});
    keys_.append(text.rbegin(), text.rend());
  };
  for (std::size_t i = 0; i < list.words.size(); ++i) {
    const std::string_view term = inverted_index.get_term(list.words[i]);
    if (is_stop_term(term)) continue;
    add_entry(term, list.words[i]);
    if (term != list.spellings[i]) add_entry(list.spellings[i], list.words[i]);
  }
  std::ranges::sort(entries_, {}, [&](const Entry& entry) { return get_key(entry); });
}

void SuffixIndex::find_words(std::string_view suffix, std::size_t min_prefix_length,
                             std::vector<std::uint32_t>& words) const {
  const std::string key(suffix.rbegin(), suffix.rend());
  for (auto entry =
           std::ranges::lower_bound(entries_, key, {}, [&](const Entry& other) { return get_key(other); });
       entry != entries_.end() && get_key(*entry).starts_with(key); ++entry) {
    if (count_chars(get_key(*entry).substr(key.size())) >= min_prefix_length) words.push_back(entry->word);
  }
}

}  // namespace corymb
