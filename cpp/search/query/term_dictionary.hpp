#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "index/snapshot.hpp"

namespace corymb {

/// Looks up terms and words in the live documents of one text group, in all its fields and in all shards. A
/// query's expansion may depend only on these answers, because the contents of a segment's word table depend
/// on the write history.
///
/// On a shard, a lookup whose total has not been collected yet is recorded, and answers 0 or false.
class TermDictionary {
 public:
  /// Borrows its arguments.
  TermDictionary(const Snapshot& snapshot, const FieldAnalyzer& analyzer)
      : snapshot_(snapshot), analyzer_(analyzer) {}

  const Snapshot& snapshot() const { return snapshot_; }
  const FieldAnalyzer& analyzer() const { return analyzer_; }

  std::uint64_t count_all_docs() const;

  /// Returns the number of documents that contain the term of `token`, or `limit` if there are more.
  std::uint64_t count_docs(const Token& token, Occurrences occurrences,
                           std::uint64_t limit = UINT64_MAX) const;
  bool has_term(const Token& token, Occurrences occurrences = Occurrences::kAll) const {
    return count_docs(token, occurrences, 1) > 0;
  }

  /// Returns false only if no segment has `term`. It is faster than `has_term`.
  bool may_have_term(std::string_view term) const;

  /// Returns whether a document contains `word`, unstemmed. Requires `analyzer().group.counts_words`.
  bool has_word(std::string_view word) const;

  /// Returns whether a document contains `tokens` in sequence or, in a group without positions, at all.
  bool has_phrase(std::span<const Token> tokens) const;

 private:
  /// Returns `local_count`, or on a shard the total over all shards for the key made of `key_parts`.
  template <class... KeyParts>
  std::uint64_t get_total(std::uint64_t local_count, const KeyParts&... key_parts) const;

  const Snapshot& snapshot_;
  const FieldAnalyzer& analyzer_;
};

}  // namespace corymb
