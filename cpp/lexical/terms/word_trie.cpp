#include "lexical/terms/word_trie.hpp"

#include <array>
#include <bit>

#include "memory/byte_sort.hpp"

namespace corymb {
namespace {

constexpr std::uint32_t kMaxEdits = 2;
constexpr std::size_t kMaxFuzzyLength = 60;
constexpr std::uint32_t kNoMatchPenalty = ~std::uint32_t{0};

/// Removes the first UTF-8 character from `text`, and returns its bytes packed big-endian. Packed characters
/// compare in byte order.
char32_t pop_char(std::string_view& text) {
  const auto lead_byte = static_cast<unsigned char>(text[0]);
  const std::size_t size = std::min<std::size_t>(std::clamp(std::countl_one(lead_byte), 1, 4), text.size());
  char32_t packed = 0;
  for (std::size_t i = 0; i < size; ++i)
    packed |= char32_t{static_cast<unsigned char>(text[i])} << (24 - 8 * i);
  text.remove_prefix(size);
  return packed;
}

std::u32string split_chars(std::string_view text) {
  std::u32string chars;
  while (!text.empty()) chars += pop_char(text);
  return chars;
}

}  // namespace

std::uint32_t get_max_edits(std::string_view spelling) {
  const std::size_t length = split_chars(spelling).size();
  const bool is_numeric = spelling.find_first_not_of("0123456789.,") == std::string_view::npos;
  return is_numeric || length < 4 || length > kMaxFuzzyLength ? 0 : length < 8 ? 1 : kMaxEdits;
}

WordTrie::WordTrie(const SpellingList& list) {
  const std::vector<std::uint32_t> order = argsort_bytes(list.spellings, list.spellings.size());
  // The suffix of each spelling that has not yet been inserted into the trie.
  std::vector<std::string_view> suffixes(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    words_.push_back(list.words[order[i]]);
    suffixes[i] = list.spellings[order[i]];
  }
  std::vector<std::uint32_t> subtree_ends = {static_cast<std::uint32_t>(words_.size())};
  nodes_.push_back({0, 0});
  labels_.push_back(0);
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const auto first_child = static_cast<std::uint32_t>(nodes_.size());
    nodes_[node].first_child = first_child;
    for (std::uint32_t word = nodes_[node].first_word; word < subtree_ends[node]; ++word) {
      if (suffixes[word].empty()) continue;
      const char32_t label = pop_char(suffixes[word]);
      if (nodes_.size() == first_child || labels_.back() != label) {
        nodes_.push_back({0, word});
        labels_.push_back(label);
        subtree_ends.emplace_back();
      }
      subtree_ends.back() = word + 1;
    }
  }
  nodes_.push_back({static_cast<std::uint32_t>(nodes_.size()), 0});
  nodes_.shrink_to_fit();
  labels_.shrink_to_fit();
}

/// One search of the trie. Each state of the Levenshtein NFA is one bit.
class WordTrie::Traversal {
 public:
  Traversal(const WordTrie& trie, std::string_view spelling, std::uint32_t max_edits, bool is_prefix,
            std::vector<WordMatch>& matches)
      : trie_(trie),
        query_chars_(split_chars(spelling)),
        max_edits_(max_edits),
        is_prefix_(is_prefix),
        matches_(matches) {}

  void search_from_root() {
    const auto word_count = static_cast<std::uint32_t>(trie_.words_.size());
    if (max_edits_ == 0) {
      match_exact_path(0, word_count, 0);
      return;
    }
    for (std::size_t i = 0; i < query_chars_.size(); ++i)
      masks_by_lead_byte_[query_chars_[i] >> 24] |= std::uint64_t{2} << i;
    accept_mask_ = std::uint64_t{1} << query_chars_.size();
    visit_node(0, word_count, {{0b1, 0b11, 0b111}, {}}, kNoMatchPenalty);
  }

  void search_from_second_character() {
    const auto word_count = static_cast<std::uint32_t>(trie_.words_.size());
    for (std::uint32_t child = get_node(0).first_child; child < get_node(1).first_child; ++child)
      match_exact_path(child, get_subtree_end(child, 0, word_count), 1);
  }

 private:
  /// Bit i of `reached[e]` is set if the first i query characters are within e edits of the path from the
  /// root. Bit i of `transposing[e]` is set if they will be once the path continues with query character i -
  /// 1 (1-based), which completes a transposition.
  struct State {
    std::array<std::uint64_t, kMaxEdits + 1> reached;
    std::array<std::uint64_t, kMaxEdits + 1> transposing;
  };

  const Node& get_node(std::uint32_t node_index) const { return trie_.nodes_[node_index]; }

  /// Returns the end of the words in the subtree of `child`. `end` is the end of the words in the subtree of
  /// `parent`.
  std::uint32_t get_subtree_end(std::uint32_t child, std::uint32_t parent, std::uint32_t end) const {
    return child + 1 < get_node(parent + 1).first_child ? get_node(child + 1).first_word : end;
  }

  /// Returns the end of the words that terminate at `node_index`. `end` is the end of the words in its
  /// subtree.
  std::uint32_t get_terminal_end(std::uint32_t node_index, std::uint32_t end) const {
    return get_node(node_index).first_child < get_node(node_index + 1).first_child
               ? get_node(get_node(node_index).first_child).first_word
               : end;
  }

  void append_matches(std::uint32_t begin, std::uint32_t end, std::uint32_t penalty) {
    if (penalty == kNoMatchPenalty) return;
    for (; begin < end; ++begin) matches_.push_back({trie_.words_[begin], penalty});
  }

  void match_exact_path(std::uint32_t node_index, std::uint32_t end, std::uint32_t penalty) {
    for (const char32_t label : query_chars_) {
      const char32_t* labels_begin = trie_.labels_.data() + get_node(node_index).first_child;
      const char32_t* last = trie_.labels_.data() + get_node(node_index + 1).first_child;
      const char32_t* match = std::lower_bound(labels_begin, last, label);
      if (match == last || *match != label) return;
      const auto child = static_cast<std::uint32_t>(match - trie_.labels_.data());
      end = get_subtree_end(child, std::exchange(node_index, child), end);
    }
    append_matches(get_node(node_index).first_word, get_terminal_end(node_index, end), penalty);
    if (is_prefix_) append_matches(get_terminal_end(node_index, end), end, 1);
  }

  /// Returns a mask whose bit i is set if query character i (1-based) equals `label`.
  std::uint64_t get_char_mask(char32_t label) const {
    std::uint64_t char_mask = masks_by_lead_byte_[label >> 24];
    if (label >> 31 == 0) return char_mask;
    for (std::uint64_t remaining_bits = char_mask; remaining_bits != 0;
         remaining_bits &= remaining_bits - 1) {
      if (query_chars_[std::countr_zero(remaining_bits) - 1] != label)
        char_mask ^= remaining_bits & -remaining_bits;
    }
    return char_mask;
  }

  State advance_state(const State& state, std::uint64_t char_mask) const {
    State next_state{{state.reached[0] << 1 & char_mask}, {}};
    for (std::uint32_t e = 1; e <= kMaxEdits; ++e) {
      const std::uint64_t with_fewer_edits = state.reached[e - 1];
      next_state.reached[e] = ((state.reached[e] << 1 & char_mask) | (state.transposing[e] & char_mask << 1) |
                               with_fewer_edits | with_fewer_edits << 1 | next_state.reached[e - 1] << 1) &
                              (2 * accept_mask_ - 1);
      next_state.transposing[e] = with_fewer_edits << 2 & char_mask;
    }
    return next_state;
  }

  /// `prefix_penalty` is the penalty with which every word in the subtree matches as a completion of an
  /// ancestor, or kNoMatchPenalty if none does.
  void visit_node(std::uint32_t node_index, std::uint32_t end, const State& state,
                  std::uint32_t prefix_penalty) {
    if ((state.reached[max_edits_] & accept_mask_) != 0) {
      std::uint32_t edit_count = 0;
      while ((state.reached[edit_count] & accept_mask_) == 0) ++edit_count;
      append_matches(get_node(node_index).first_word, get_terminal_end(node_index, end),
                     std::min(edit_count, prefix_penalty));
      if (is_prefix_) prefix_penalty = std::min(prefix_penalty, edit_count + 1);
    } else if (prefix_penalty != kNoMatchPenalty) {
      append_matches(get_node(node_index).first_word, get_terminal_end(node_index, end), prefix_penalty);
    }
    // If all edits are used, only a child that matches the next query character can lead to a match.
    const bool can_edit = state.reached[max_edits_ - 1] != 0;
    const std::uint64_t expected_mask = state.reached[max_edits_] << 1 | state.transposing[max_edits_] >> 1;
    for (std::uint32_t child = get_node(node_index).first_child, last = get_node(node_index + 1).first_child;
         child < last; ++child) {
      const std::uint64_t char_mask = get_char_mask(trie_.labels_[child]);
      if (can_edit || (char_mask & expected_mask) != 0) {
        visit_node(child, get_subtree_end(child, node_index, end), advance_state(state, char_mask),
                   prefix_penalty);
      } else if (prefix_penalty != kNoMatchPenalty) {
        append_matches(get_node(child).first_word, get_subtree_end(child, node_index, end), prefix_penalty);
      }
    }
  }

  const WordTrie& trie_;
  std::u32string query_chars_;
  std::uint32_t max_edits_;
  bool is_prefix_;
  std::vector<WordMatch>& matches_;
  /// For each lead byte, the mask of the query characters that start with it.
  std::array<std::uint64_t, 256> masks_by_lead_byte_{};
  std::uint64_t accept_mask_ = 0;
};

void WordTrie::find_fuzzy(std::string_view spelling, std::uint32_t max_edits,
                          std::vector<WordMatch>& matches) const {
  Traversal(*this, spelling, max_edits, false, matches).search_from_root();
}

void WordTrie::find_with_prefix(std::string_view spelling, std::uint32_t max_edits,
                                std::vector<WordMatch>& matches) const {
  Traversal(*this, spelling, max_edits, true, matches).search_from_root();
}

void WordTrie::find_with_suffix(std::string_view spelling, std::vector<WordMatch>& matches) const {
  Traversal(*this, spelling, 0, false, matches).search_from_second_character();
}

}  // namespace corymb
