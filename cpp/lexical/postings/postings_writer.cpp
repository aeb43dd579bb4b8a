#include "lexical/postings/postings_writer.hpp"

#include <algorithm>
#include <numeric>

#include "lexical/postings/block_header.hpp"
#include "lexical/postings/inverted_index.hpp"
#include "memory/byte_sort.hpp"

namespace corymb {
namespace {

constexpr std::size_t kMinFrequentDocs = 16;
constexpr std::uint64_t kPostingsPerTask = 1 << 18;

/// Deduplicates the rows of `InvertedText::counts`. `codes` maps each input row to a row of `counts`, and
/// `occurrences` holds the sum of each row of `counts`.
struct Codebook {
  Codebook(std::span<const std::uint32_t> rows, std::size_t column_count)
      : codes(rows.size() / column_count, 0) {
    Interner distinct_rows;
    for (std::size_t row = 0; row < codes.size(); ++row) {
      const auto values = rows.subspan(row * column_count, column_count);
      const std::uint32_t occurrence_count = std::accumulate(values.begin(), values.end(), std::uint32_t{0});
      if (occurrence_count == 0) continue;
      codes[row] = distinct_rows.intern({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
      if (codes[row] < occurrences.size()) continue;
      counts.insert(counts.end(), values.begin(), values.end());
      occurrences.push_back(occurrence_count);
    }
  }

  std::vector<std::uint32_t> codes;
  Array<std::uint32_t> counts;
  std::vector<std::uint32_t> occurrences;
};

/// The variable-size output for the terms in [`begin`, `end`), which one task encodes.
struct Chunk {
  TermId begin = 0;
  TermId end = 0;
  Array<std::uint32_t> headers;
  /// Packed to the width of the section.
  Array<std::uint8_t> positions;
};

class TextWriter {
 public:
  TextWriter(const InvertedText& text, const TextGroup& group)
      : text_(text),
        group_(group),
        codebook_(text.counts, group.get_column_count()),
        frequencies_(compute_weighted_sums(codebook_.counts, group.get_column_count(), group.weights,
                                           group.all_fields())),
        primary_frequencies_(compute_weighted_sums(codebook_.counts, group.get_column_count(), group.weights,
                                                   group.all_fields(), Occurrences::kPrimary)),
        lengths_(
            compute_weighted_sums(text.lengths, group.weights.size(), group.weights, group.all_fields())),
        header_{
            0, std::accumulate(lengths_.begin(), lengths_.end(), 0.0) / static_cast<double>(lengths_.size())},
        saturation_(group, header_.average_length),
        position_width_(get_packed_width(text.max_position)) {}

  void write(const SectionWriter& writer, ExecutionContext& context) {
    order_terms();
    write_words(writer);
    PackedWriter codes(posting_starts_.back(), codebook_.occurrences.size());
    offsets_.resize(posting_starts_.back());
    header_starts_.assign(posting_starts_.size(), 0);
    derived_doc_counts_.resize(terms_.size());
    if (group_.positions)
      position_starts_.resize((posting_starts_.back() + kPositionStride - 1) / kPositionStride);

    std::vector<Chunk> chunks = plan_chunks();
    context.for_each(chunks.size(),
                     [&](std::size_t chunk, std::size_t) { encode_chunk(chunks[chunk], codes); });

    text_.release_input();
    std::partial_sum(header_starts_.begin(), header_starts_.end(), header_starts_.begin());
    std::vector<Bytes> headers;
    headers.reserve(chunks.size());
    for (const Chunk& chunk : chunks) headers.push_back(std::as_bytes(std::span(chunk.headers)));
    writer.write_value("header", header_);
    write_packed(writer, "starts", posting_starts_);
    write_packed(writer, "run_starts", header_starts_);
    if (group_.has_derived_words()) write_packed(writer, "derived_doc_counts", derived_doc_counts_);
    write_packed(writer, "lengths", text_.lengths);
    codes.write(writer, "codes");
    writer.write_array("counts", std::move(codebook_.counts));
    writer.write_chunks("runs", headers);
    writer.write_array("offsets", std::move(offsets_));
    if (group_.positions) write_positions(chunks, writer);
  }

 private:
  /// Assigns TermIds: frequent terms first, and in byte order among both the frequent and the other terms.
  /// Byte order keeps the postings of terms with a common prefix adjacent, which speeds up prefix queries.
  void order_terms() {
    words_ = argsort_bytes(text_.words, text_.words.size());
    for (const std::uint32_t word : words_) {
      if (text_.doc_counts[word] > 0) terms_.push_back(word);
    }
    const std::size_t min_frequent_docs = std::max(kMinFrequentDocs, lengths_.size() / kFrequentTermDivisor);
    const auto sparse_terms = std::ranges::stable_partition(
        terms_, [&](auto word) { return text_.doc_counts[word] >= min_frequent_docs; });
    header_.frequent_count = terms_.size() - sparse_terms.size();
    posting_starts_.assign(terms_.size() + 1, 0);
    for (TermId term = 0; term < terms_.size(); ++term) {
      posting_starts_[term + 1] = posting_starts_[term] + text_.doc_counts[terms_[term]];
    }
  }

  /// Writes the word table, omitting words that no longer occur in any document.
  void write_words(const SectionWriter& writer) const {
    std::vector<std::uint32_t> new_term_refs(kFirstTerm + text_.words.size(), kUnseenWord);
    new_term_refs[kStopWord] = kStopWord;
    for (TermId term = 0; term < terms_.size(); ++term)
      new_term_refs[kFirstTerm + terms_[term]] = kFirstTerm + term;
    std::vector<std::string_view> words;
    std::vector<std::uint32_t> word_to_term;
    std::vector<std::uint64_t> counts;
    words.reserve(text_.words.size());
    word_to_term.reserve(text_.words.size());
    const auto get_term_ref = [&](std::uint32_t word) {
      return group_.counts_words && text_.word_counts[word] == 0 ? kUnseenWord
                                                                 : new_term_refs[text_.word_to_term[word]];
    };
    const auto append_word = [&](std::uint32_t word) {
      words.push_back(text_.words[word]);
      word_to_term.push_back(get_term_ref(word));
      if (group_.counts_words) counts.push_back(text_.word_counts[word]);
    };
    std::ranges::for_each(terms_, append_word);
    for (const std::uint32_t word : words_) {
      if (text_.doc_counts[word] == 0 && get_term_ref(word) != kUnseenWord) append_word(word);
    }
    StringTable::write(words, writer.with_prefix("words"));
    write_packed(writer, "meanings", word_to_term);
    if (group_.counts_words) write_packed(writer, "word_counts", counts);
  }

  std::vector<Chunk> plan_chunks() const {
    std::vector<Chunk> chunks;
    for (TermId term = 0; term < terms_.size(); ++term) {
      if (chunks.empty() ||
          posting_starts_[term] - posting_starts_[chunks.back().begin] >= kPostingsPerTask) {
        chunks.emplace_back().begin = term;
      }
      chunks.back().end = term + 1;
    }
    return chunks;
  }

  void encode_chunk(Chunk& chunk, PackedWriter& codes) {
    TermPostings postings;
    for (TermId term = chunk.begin; term < chunk.end; ++term) {
      postings.docs.clear();
      postings.codes.clear();
      postings.positions.clear();
      text_.read_postings(terms_[term], postings);
      std::uint32_t derived_doc_count = 0;
      for (std::uint32_t& code : postings.codes) {
        code = codebook_.codes[code];
        derived_doc_count += primary_frequencies_[code] > 0 ? 0 : 1;
      }
      derived_doc_counts_[term] = derived_doc_count;
      if (!std::ranges::is_sorted(postings.docs)) sort_postings(postings);
      codes.set_range(posting_starts_[term], postings.codes);
      encode_blocks(term, postings, chunk.headers);
      if (group_.positions) encode_positions(term, postings, chunk.positions);
    }
  }

  /// Sorts postings by DocId. This is needed only when a merge interleaves its sources, which happens after
  /// updates.
  void sort_postings(TermPostings& postings) const {
    struct Entry {
      DocId doc;
      std::uint32_t code;
      std::size_t first_position;
    };
    std::vector<Entry> entries;
    std::size_t first_position = 0;
    for (std::size_t i = 0; i < postings.docs.size(); ++i) {
      entries.push_back({postings.docs[i], postings.codes[i], first_position});
      first_position += group_.positions ? codebook_.occurrences[postings.codes[i]] : 0;
    }
    std::ranges::stable_sort(entries, {}, &Entry::doc);
    TermPostings sorted;
    for (const Entry& entry : entries) {
      sorted.docs.push_back(entry.doc);
      sorted.codes.push_back(entry.code);
      if (!group_.positions) continue;
      std::copy_n(&postings.positions[entry.first_position], codebook_.occurrences[entry.code],
                  std::back_inserter(sorted.positions));
    }
    postings = std::move(sorted);
  }

  /// Writes the offsets of `term`, and appends its block headers. Block sizes are unpredictable, so the loops
  /// have no branch that depends on them.
  void encode_blocks(TermId term, const TermPostings& postings, Array<std::uint32_t>& headers) {
    constexpr std::size_t kBatchSize = 256;
    const std::size_t first_header = headers.size();
    headers.resize(first_header + std::min(postings.docs.size(), DocSet::get_word_count(lengths_.size())));
    std::uint32_t* next_header = headers.data() + first_header;
    const Saturation saturation = saturation_;
    BlockHeader header{kNoDoc, 0, 0};
    for (std::size_t begin = 0; begin < postings.docs.size(); begin += kBatchSize) {
      const std::size_t count = std::min(kBatchSize, postings.docs.size() - begin);
      const DocId* docs = &postings.docs[begin];
      float frequencies[kBatchSize];
      float lengths[kBatchSize];
      std::uint8_t bounds[kBatchSize];
      for (std::size_t i = 0; i < count; ++i) {
        frequencies[i] = frequencies_[postings.codes[begin + i]];
        lengths[i] = lengths_[docs[i]];
      }
      for (std::size_t i = 0; i < count; ++i)
        bounds[i] = saturation.compute_bound(frequencies[i], lengths[i]);
      std::transform(docs, docs + count, &offsets_[posting_starts_[term] + begin],
                     [](DocId doc) { return static_cast<std::uint8_t>(doc % 64); });
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t is_new_block = docs[i] / 64 != header.block ? 1 : 0;
        const std::uint32_t kept_bits = is_new_block - 1;
        header = {docs[i] / 64, (header.size & kept_bits) + 1,
                  std::max<std::uint32_t>(header.block_max & kept_bits, bounds[i])};
        next_header += is_new_block;
        next_header[-1] = header.pack();
      }
    }
    headers.resize(next_header - headers.data());
    header_starts_[term + 1] = headers.size() - first_header;
  }

  /// The position starts are relative to the chunk until `write_positions` rebases them.
  void encode_positions(TermId term, const TermPostings& postings, Array<std::uint8_t>& positions) {
    const std::size_t first_byte = positions.size();
    std::uint64_t first_position = first_byte / position_width_;
    std::uint64_t index = posting_starts_[term];
    for (const std::uint32_t code : postings.codes) {
      if (index % kPositionStride == 0) position_starts_[index / kPositionStride] = first_position;
      first_position += codebook_.occurrences[code];
      ++index;
    }
    positions.resize(first_byte + postings.positions.size() * position_width_);
    pack_values(postings.positions, position_width_, positions.data() + first_byte);
  }

  void write_positions(std::span<const Chunk> chunks, const SectionWriter& writer) {
    const auto get_stride_index = [&](TermId term) {
      return (posting_starts_[term] + kPositionStride - 1) / kPositionStride;
    };
    std::vector<Bytes> positions;
    std::uint64_t chunk_offset = 0;
    for (const Chunk& chunk : chunks) {
      for (std::size_t i = get_stride_index(chunk.begin); i < get_stride_index(chunk.end); ++i)
        position_starts_[i] += chunk_offset;
      chunk_offset += chunk.positions.size() / position_width_;
      positions.push_back(std::as_bytes(std::span(chunk.positions)));
    }
    write_packed_chunks(writer, "positions", position_width_, std::move(positions));
    write_packed(writer, "position_starts", position_starts_);
  }

  const InvertedText& text_;
  const TextGroup& group_;
  Codebook codebook_;
  Array<float> frequencies_;
  Array<float> primary_frequencies_;
  Array<float> lengths_;

  TextHeader header_;
  Saturation saturation_;
  std::size_t position_width_;
  /// Indices into `text_.words`: `words_` lists all words in byte order, and `terms_` is indexed by TermId.
  std::vector<std::uint32_t> words_;
  std::vector<std::uint32_t> terms_;
  Array<std::uint64_t> posting_starts_;
  Array<std::uint64_t> header_starts_;
  Array<std::uint32_t> derived_doc_counts_;
  Array<std::uint64_t> position_starts_;
  Array<std::uint8_t> offsets_;
};

}  // namespace

std::vector<std::uint32_t> InvertedText::add_words(Interner new_words) {
  std::vector<std::uint32_t> indices(new_words.size());
  if (words.size() > 0) {
    for (std::size_t word = 0; word < new_words.size(); ++word) indices[word] = add_word(new_words[word]);
    return indices;
  }
  words = std::move(new_words);
  word_to_term.resize(words.size());
  doc_counts.resize(words.size());
  word_counts.resize(words.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void write_text(const InvertedText& text, const TextGroup& group, const SectionWriter& writer,
                ExecutionContext& context) {
  TextWriter(text, group).write(writer, context);
}

}  // namespace corymb
