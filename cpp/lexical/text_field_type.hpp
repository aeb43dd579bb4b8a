#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "document/field_type.hpp"
#include "lexical/postings/inverted_index.hpp"
#include "lexical/terms/suffix_index.hpp"
#include "lexical/terms/word_trie.hpp"

namespace corymb {

/// The inverted index of one text group in one segment.
class TextFieldReader final : public FieldReader {
 public:
  /// Borrows `group` and `field_names`.
  TextFieldReader(const SectionReader& in, std::size_t doc_count, const TextGroup& group,
                  std::span<const std::string> field_names)
      : index_(in, doc_count, group), field_names_(field_names) {}

  const InvertedIndex& index() const { return index_; }
  /// Returns the word trie, which the first call builds.
  const WordTrie& get_word_trie(const FieldAnalyzer& analyzer) const;
  /// Returns the suffix index, which the first call builds.
  const SuffixIndex& get_suffix_index(const FieldAnalyzer& analyzer) const;

  void verify() const override;
  /// Counts the occurrences of each word in the deleted documents. Postings hold only terms, so this
  /// tokenizes the stored text of the `changed` documents again.
  void update_deleted_counts(const LazyStrings& documents, const DocSet& changed, const DocSet& live,
                             std::vector<std::uint64_t>& counts) const override;

 private:
  InvertedIndex index_;
  std::span<const std::string> field_names_;
  Lazy<WordTrie> word_trie_;
  Lazy<SuffixIndex> suffix_index_;
};

/// The Text field type. Each slot is a TextGroup.
class TextFieldType final : public FieldType {
 public:
  TextFieldType();

  std::span<const TextGroup> groups() const { return groups_; }
  std::size_t slot_count() const override { return groups_.size(); }

  /// Replaces the `group` option by the ordinal of the field's group. Two fields share a group if all their
  /// declared options except `weight` are equal. That includes the declared `group`, which lets the caller
  /// separate fields whose tokenizers are different callables with the same name.
  void describe(const Value& declared, ValueWriter& out) override;
  void add_field(const Value& options, bool stores_documents, Field& field) override;
  std::unique_ptr<FieldWriter> create_writer(std::size_t slot) const override;
  std::unique_ptr<FieldReader> open(std::size_t slot, const SectionReader& in, std::size_t doc_count,
                                    std::size_t dimension) const override;
  bool merge(std::size_t slot, std::span<const MergeSource> sources, const DocMap& doc_map,
             const FieldOutput& out) const override;
  bool has_deleted_counts(std::size_t slot) const override { return groups_[slot].counts_words; }

 private:
  /// Maps an option's name to the sort keys of its values. The order of a list of stop words is irrelevant.
  using GroupSignature = std::map<std::string, std::set<std::string>>;

  std::vector<TextGroup> groups_;
  /// The names of the fields of each group.
  std::vector<std::vector<std::string>> field_names_;
  /// The signature of each group that `describe` has assigned.
  std::vector<GroupSignature> group_signatures_;
};

}  // namespace corymb
