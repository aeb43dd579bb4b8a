#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lexical/terms/field_analyzer.hpp"

namespace corymb {

/// Finds the words of one segment by the end of their spelling or of their term. It is a sorted array of the
/// reversed strings. Immutable.
class SuffixIndex {
 public:
  /// `list` holds the words of `inverted_index`.
  SuffixIndex(const InvertedIndex& inverted_index, const SpellingList& list);

  /// Appends the words whose spelling or term consists of at least `min_prefix_length` characters followed by
  /// `suffix`. A word can be appended twice.
  void find_words(std::string_view suffix, std::size_t min_prefix_length,
                  std::vector<std::uint32_t>& words) const;

 private:
  struct Entry {
    std::size_t key_offset;
    std::uint32_t key_size;
    /// An index into `InvertedIndex::words`.
    std::uint32_t word;
  };

  std::string_view get_key(const Entry& entry) const {
    return std::string_view(keys_).substr(entry.key_offset, entry.key_size);
  }

  std::string keys_;
  /// Sorted by key.
  std::vector<Entry> entries_;
};

}  // namespace corymb
