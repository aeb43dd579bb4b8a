#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lexical/postings/text_group.hpp"
#include "memory/doc_set.hpp"
#include "memory/interner.hpp"
#include "runtime/execution_context.hpp"
#include "storage/sections.hpp"

namespace corymb {

/// One term's postings, in any order, and their concatenated positions in the same order.
struct TermPostings {
  Array<DocId> docs;
  /// For each of `docs`, a row index into `InvertedText::counts`.
  Array<std::uint32_t> codes;
  Array<std::uint32_t> positions;
};

/// The input of `write_text`, produced by inverting new documents or by merging segments.
struct InvertedText {
  /// Words and terms share one table. `word_to_term`, `doc_counts` and `word_counts` are parallel to `words`,
  /// and hold each entry's term reference (see kFirstTerm), its document frequency as a term, and its number
  /// of occurrences as a word. `word_counts` is all zero unless the group counts words.
  Interner words;
  std::vector<std::uint32_t> word_to_term;
  std::vector<std::uint32_t> doc_counts;
  std::vector<std::uint64_t> word_counts;

  /// Rows of term counts (see `TextGroup::get_column_count`). Rows may repeat. All-zero rows are unused.
  std::vector<std::uint32_t> counts;
  /// For each document, the number of terms in each field.
  Array<std::uint32_t> lengths;
  /// An upper bound on the entries of all position lists.
  std::uint32_t max_position = 0;

  /// Appends the postings of the term at the given index of `words`. Called concurrently from several
  /// threads.
  std::function<void(std::uint32_t, TermPostings&)> read_postings;
  /// Called after the last `read_postings`, to free the input before the output is allocated.
  std::function<void()> release_input = [] {};

  /// Returns the index of `word`, adding it if it is new.
  std::uint32_t add_word(std::string_view word) {
    const std::uint32_t index = words.intern(word);
    if (index == word_to_term.size()) {
      word_to_term.push_back(0);
      doc_counts.push_back(0);
      word_counts.push_back(0);
    }
    return index;
  }

  /// Calls `add_word` for each of `new_words`, and returns the indices.
  std::vector<std::uint32_t> add_words(Interner new_words);
};

/// Writes the sections that InvertedIndex reads.
void write_text(const InvertedText& text, const TextGroup& group, const SectionWriter& writer,
                ExecutionContext& context);

}  // namespace corymb
