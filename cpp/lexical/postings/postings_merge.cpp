#include "lexical/postings/postings_merge.hpp"

#include "lexical/postings/postings_writer.hpp"

namespace corymb {
namespace {

class PostingsMerger {
 public:
  PostingsMerger(std::span<const TextSource> sources, const DocMap& map, const TextGroup& group)
      : sources_(sources), map_(map), group_(group) {}

  void write(const SectionWriter& writer, ExecutionContext& context) {
    std::size_t max_word_count = 0;
    for (const TextSource& source : sources_)
      max_word_count = std::max(max_word_count, source.inverted_index->words().size());
    text_.words = Interner(2 * max_word_count);
    // Parts are prepended to each term's linked list, so visiting the sources in reverse leaves it in source
    // order.
    first_codes_.resize(sources_.size());
    for (std::size_t source = sources_.size(); source-- > 0;) {
      context.poll();
      add_words(static_cast<std::uint32_t>(source));
    }
    const std::size_t field_count = group_.weights.size();
    text_.lengths.reserve(map_.origins.size() * field_count);
    for (const auto& [source, doc] : map_.origins) {
      for (std::size_t field = 0; field < field_count; ++field) {
        text_.lengths.push_back(static_cast<std::uint32_t>(
            sources_[source].inverted_index->lengths()[doc * field_count + field]));
      }
    }
    text_.read_postings = [&](std::uint32_t word, TermPostings& term_postings) {
      for (std::size_t part = first_parts_[word]; part != kNoPart; part = parts_[part].next)
        append_postings(parts_[part], term_postings);
    };
    write_text(text_, group_, writer, context);
  }

 private:
  static constexpr std::size_t kNoPart = SIZE_MAX;

  /// One source's postings for one term. `next` links to the term's next part in `parts_`.
  struct Part {
    std::uint32_t source;
    TermId term;
    std::size_t next;
  };

  void add_words(std::uint32_t source) {
    const InvertedIndex& inverted_index = *sources_[source].inverted_index;
    std::vector<std::uint32_t> merged_indices(inverted_index.words().size());
    for (std::size_t word = 0; word < merged_indices.size(); ++word)
      merged_indices[word] = text_.add_word(inverted_index.words()[word]);
    first_parts_.resize(text_.words.size(), kNoPart);
    for (std::size_t word = 0; word < merged_indices.size(); ++word) {
      const std::uint32_t term_ref = inverted_index.get_word_term(word);
      if (term_ref == kUnseenWord) continue;
      if (group_.counts_words)
        text_.word_counts[merged_indices[word]] +=
            inverted_index.word_count(word, sources_[source].deleted_words);
      text_.word_to_term[merged_indices[word]] =
          term_ref == kStopWord ? kStopWord : kFirstTerm + merged_indices[term_ref - kFirstTerm];
    }
    for (TermId term = 0; term < inverted_index.term_count(); ++term) {
      const std::size_t live_doc_count =
          inverted_index.count_docs(term, group_.all_fields(), sources_[source].live, Occurrences::kAll);
      if (live_doc_count == 0) continue;
      std::uint32_t& merged_doc_count = text_.doc_counts[merged_indices[term]];
      std::size_t& first_part = first_parts_[merged_indices[term]];
      check_integrity(first_part == kNoPart || parts_[first_part].source != source, "words");
      merged_doc_count += static_cast<std::uint32_t>(live_doc_count);
      parts_.push_back({source, term, first_part});
      first_part = parts_.size() - 1;
    }
    if (group_.positions)
      text_.max_position = std::max(text_.max_position,
                                    static_cast<std::uint32_t>(inverted_index.positions().values.find_max()));
    first_codes_[source] = static_cast<std::uint32_t>(text_.counts.size() / group_.get_column_count());
    text_.counts.insert(text_.counts.end(), inverted_index.counts().begin(), inverted_index.counts().end());
  }

  void append_postings(const Part& part, TermPostings& term_postings) const {
    const InvertedIndex& inverted_index = *sources_[part.source].inverted_index;
    const Array<DocId>& targets = map_.targets[part.source];
    thread_local Array<DocId> docs;
    inverted_index.list_docs(part.term, docs);
    const std::uint64_t first_posting = inverted_index.first_posting(part.term);
    for (std::size_t i = 0; i < docs.size(); ++i) {
      if (targets[docs[i]] == kNoDoc) continue;
      term_postings.docs.push_back(targets[docs[i]]);
      term_postings.codes.push_back(first_codes_[part.source] + inverted_index.code(first_posting + i));
    }
    if (!group_.positions) return;
    const PackedInts& positions = inverted_index.positions().values;
    std::uint64_t position = inverted_index.find_first_position(first_posting);
    for (std::size_t i = 0; i < docs.size(); ++i) {
      const std::uint64_t end =
          position + inverted_index.occurrence_count(inverted_index.code(first_posting + i));
      for (; targets[docs[i]] != kNoDoc && position < end; ++position) {
        term_postings.positions.push_back(static_cast<std::uint32_t>(positions[position]));
      }
      position = end;
    }
  }

  std::span<const TextSource> sources_;
  const DocMap& map_;
  const TextGroup& group_;
  InvertedText text_;
  std::vector<Part> parts_;
  std::vector<std::size_t> first_parts_;
  std::vector<std::uint32_t> first_codes_;
};

}  // namespace

void merge_text(std::span<const TextSource> sources, const DocMap& map, const TextGroup& group,
                const SectionWriter& writer, ExecutionContext& context) {
  PostingsMerger(sources, map, group).write(writer, context);
}

}  // namespace corymb
