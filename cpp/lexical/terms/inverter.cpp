#include "lexical/terms/inverter.hpp"

#include <algorithm>

#include "analysis/tokenizer.hpp"
#include "lexical/postings/count_codes.hpp"
#include "lexical/postings/postings_writer.hpp"
#include "lexical/terms/token_buffer.hpp"

namespace corymb {
namespace {

constexpr std::size_t kMinSliceBytes = 1 << 16;
/// Each slice allocates vocabulary-sized tables, so the slice count is capped to limit memory use.
constexpr std::size_t kMaxSlices = 16;
constexpr std::size_t kBytesPerCheckpoint = 1 << 16;
constexpr std::size_t kTextsPerCall = 256;
constexpr std::size_t kWordsPerCall = 1 << 15;
/// Above this vocabulary size most hash lookups miss the CPU cache, so the first kPrefetchWordCount words of
/// each text are prefetched.
constexpr std::size_t kPrefetchMinVocabulary = 1 << 18;
constexpr std::size_t kPrefetchWordCount = 256;
constexpr std::size_t kOccurrencesPerCheckpoint = 1 << 20;
constexpr std::size_t kEntriesPerCacheLine = kCacheLineSize / sizeof(std::uint32_t);

constexpr unsigned kColumnBits = 8;

/// An item that is already a term is interned with this prefix, so that it cannot be mistaken for the word of
/// the same spelling. The byte never occurs in UTF-8.
constexpr char kVerbatimPrefix = '\xFD';

/// One occurrence of a DerivedWord. `word` and `source_word` are indices into `Slice::words`.
struct DerivedToken {
  std::uint32_t word;
  /// For a plain form, the word that it is derived from. Otherwise kNoSourceWord.
  std::uint32_t source_word;
  DocId doc;
  std::uint32_t position;
  std::uint8_t column;
  std::uint8_t shape;

  static constexpr std::uint32_t kNoSourceWord = ~std::uint32_t{0};
};

/// Consecutive documents that one thread tokenizes and then inverts by counting sort.
struct Slice {
  Slice(DocId first_doc, std::size_t column_count) : begin(first_doc), end(first_doc), codes(column_count) {}

  DocId begin;
  DocId end;
  std::size_t bytes = 0;

  Interner words;
  TokenBuffer tokens;
  /// Ordered by document and column.
  Array<DerivedToken> derived_tokens;
  /// The number of occurrences of each of `words` in `tokens`.
  std::vector<std::uint32_t> word_counts;
  /// For each string, the end offset of its tokens in `tokens`.
  Array<std::size_t> item_ends;
  /// The term reference of each of `words`.
  std::vector<std::uint32_t> word_to_term;
  /// What each of `words` adds to the length of its field: 0 for a stop word, and otherwise 1.
  std::vector<std::uint8_t> word_lengths;

  /// Indexed by term reference: the end offsets of its elements of `positions`, and of its postings.
  Array<std::uint32_t> position_ends;
  Array<std::uint32_t> posting_ends;
  /// For each token, grouped by term: `doc << kColumnBits | column`, and the token's position. A derived
  /// token has a second element, which holds its shape.
  Array<std::uint32_t> occurrences;
  Array<std::uint32_t> positions;
  std::uint32_t max_position = 0;
  /// The postings, grouped by term.
  Array<DocId> posting_docs;
  Array<std::uint32_t> posting_codes;
  CountCodes codes;
  std::uint32_t first_code = 0;
};

class Inverter {
 public:
  Inverter(const TextRows& rows, std::span<const std::uint32_t> order, const FieldAnalyzer& analyzer,
           ExecutionContext& context)
      : rows_(rows), order_(order), analyzer_(analyzer), group_(analyzer.group), context_(context) {}

  void write(const SectionWriter& writer) {
    plan_slices();
    if (group_.has_custom_tokenizer) {
      for (Slice& slice : slices_) tokenize_custom(slice);
    } else {
      context_.for_each(slices_.size(), [&](std::size_t slice, std::size_t worker) {
        tokenize_builtin(slices_[slice], worker);
      });
    }
    resolve_terms();
    text_.lengths.assign(order_.size() * group_.weights.size(), 0);
    context_.for_each(slices_.size(), [&](std::size_t slice, std::size_t worker) {
      count_occurrences(slices_[slice]);
      scatter_occurrences(slices_[slice], worker);
      group_occurrences(slices_[slice], worker);
    });
    for (Slice& slice : slices_) {
      slice.first_code = static_cast<std::uint32_t>(text_.counts.size() / group_.get_column_count());
      slice.codes.append_rows(text_.counts);
      for (std::size_t word = 0; word < text_.words.size(); ++word)
        text_.doc_counts[word] +=
            slice.posting_ends[kFirstTerm + word] - slice.posting_ends[kFirstTerm + word - 1];
      text_.max_position = std::max(text_.max_position, slice.max_position);
    }
    text_.read_postings = [&](std::uint32_t word, TermPostings& term_postings) {
      append_postings(kFirstTerm + word, term_postings);
    };
    text_.release_input = [&] { slices_.clear(); };
    write_text(text_, group_, writer, context_);
  }

 private:
  std::span<const TextRows::Item> get_items(DocId doc) const { return rows_.row(order_[doc]); }

  /// Checks for cancellation once per kBytesPerCheckpoint bytes. `unchecked_bytes` counts the bytes since the
  /// last check.
  void check_cancellation(const TextRows::Item& item, std::size_t& unchecked_bytes,
                          std::size_t worker) const {
    unchecked_bytes += item.text.size() + 1;
    if (unchecked_bytes < kBytesPerCheckpoint) return;
    unchecked_bytes = 0;
    context_.checkpoint(worker);
  }

  void plan_slices() {
    std::size_t total = 0;
    for (const TextRows::Item& item : rows_.items) total += item.text.size();
    const std::size_t slice_bytes =
        std::max(kMinSliceBytes, total / std::min(context_.thread_count(), kMaxSlices) + 1);
    for (DocId doc = 0; doc < order_.size(); ++doc) {
      if (slices_.empty() || slices_.back().bytes >= slice_bytes)
        slices_.emplace_back(doc, group_.get_column_count());
      slices_.back().end = doc + 1;
      for (const TextRows::Item& item : get_items(doc)) slices_.back().bytes += item.text.size();
    }
  }

  /// Tokenizes `slice` with the built-in tokenizer.
  void tokenize_builtin(Slice& slice, std::size_t worker) const {
    Tokenizer tokenizer;
    slice.tokens.reserve(slice.bytes / 4);
    if (group_.has_derived_words()) slice.derived_tokens.reserve(slice.bytes / 64);
    std::size_t unchecked_bytes = 0;
    for (DocId doc = slice.begin; doc < slice.end; ++doc) {
      std::uint32_t position = 0;
      for (const TextRows::Item& item : get_items(doc)) {
        check_cancellation(item, unchecked_bytes, worker);
        if (item.is_term) {
          add_verbatim_term(slice, item.text);
          continue;
        }
        const std::span<const std::string_view> words = tokenizer.split(item.text, group_.tokenizer_options);
        for (const DerivedWord& derived : tokenizer.derived_words())
          slice.words.prefetch_padded(tokenizer.get_text(derived));
        if (slice.words.size() > kPrefetchMinVocabulary) {
          for (const std::string_view word : words.first(std::min(words.size(), kPrefetchWordCount)))
            slice.words.prefetch_padded(word);
        }
        for (const std::string_view word : words) slice.tokens.add_word(slice.words.intern_padded(word));
        slice.item_ends.push_back(slice.tokens.end());
        for (const DerivedWord& derived : tokenizer.derived_words()) {
          slice.derived_tokens.push_back({slice.words.intern_padded(tokenizer.get_text(derived)),
                                          derived.derivation == Derivation::kPlain
                                              ? slice.words.intern_padded(words[derived.extent.position])
                                              : DerivedToken::kNoSourceWord,
                                          doc, position + derived.extent.position,
                                          static_cast<std::uint8_t>(group_.weights.size() + item.field),
                                          static_cast<std::uint8_t>(derived.extent.pack_shape())});
        }
        position += static_cast<std::uint32_t>(words.size()) + kPositionIncrementGap;
      }
    }
    count_words(slice);
  }

  static void count_words(Slice& slice) {
    slice.word_counts.resize(slice.words.size());
    slice.tokens.for_each(0, slice.tokens.end(), [&](std::uint32_t word) { ++slice.word_counts[word]; });
  }

  static void add_verbatim_term(Slice& slice, std::string_view term) {
    slice.tokens.add_word(slice.words.intern(std::string(1, kVerbatimPrefix).append(term)));
    slice.item_ends.push_back(slice.tokens.end());
  }

  /// Tokenizes `slice` with the group's custom tokenizer.
  void tokenize_custom(Slice& slice) const {
    std::vector<std::string_view> texts;
    for (DocId doc = slice.begin; doc < slice.end; ++doc) {
      for (const TextRows::Item& item : get_items(doc))
        item.is_term ? add_verbatim_term(slice, item.text) : texts.push_back(item.text);
      if (texts.empty() || (texts.size() < kTextsPerCall && doc + 1 < slice.end)) continue;
      const auto token_lists = analyzer_.normalizer.tokenize(analyzer_.group_index, texts);
      for (std::size_t text = 0; text < texts.size(); ++text) {
        for (const std::string& token : token_lists.at(text))
          slice.tokens.add_word(slice.words.intern(token));
        slice.item_ends.push_back(slice.tokens.end());
      }
      if (slice.tokens.end() > INT32_MAX)
        throw ValueError("tokenizer must return fewer than 2^31 tokens for one batch");
      texts.clear();
    }
    count_words(slice);
  }

  /// Merges the words of all slices, and analyzes each distinct word once.
  void resolve_terms() {
    for (Slice& slice : slices_) {
      slice.word_to_term = text_.add_words(std::exchange(slice.words, Interner()));
      if (!group_.counts_words) continue;
      const std::uint64_t multiplier = group_.has_derived_words() ? kPrimaryWordCount : 1;
      for (std::size_t word = 0; word < slice.word_counts.size(); ++word)
        text_.word_counts[slice.word_to_term[word]] += multiplier * slice.word_counts[word];
      for (const DerivedToken& token : slice.derived_tokens)
        ++text_.word_counts[slice.word_to_term[token.word]];
    }
    const std::size_t word_count = text_.words.size();
    for (std::size_t begin = 0; begin < word_count; begin += kWordsPerCall) {
      context_.poll();
      std::vector<std::string_view> words(std::min(kWordsPerCall, word_count - begin));
      for (std::size_t i = 0; i < words.size(); ++i) words[i] = text_.words[begin + i];
      const std::vector<std::string> terms = analyze_words(words);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        // `add_word` may have invalidated the views in `words`, so read from `text_.words`.
        const bool is_unchanged = terms[i] == text_.words[begin + i];
        const std::uint32_t term_ref =
            terms[i].empty() ? kStopWord : kFirstTerm + (is_unchanged ? begin + i : text_.add_word(terms[i]));
        text_.word_to_term[begin + i] = term_ref;
      }
    }
    for (Slice& slice : slices_) {
      slice.word_lengths.reserve(slice.word_to_term.size());
      for (std::uint32_t& word : slice.word_to_term) {
        word = text_.word_to_term[word];
        slice.word_lengths.push_back(word == kStopWord || is_stop_term(text_.words[word - kFirstTerm]) ? 0
                                                                                                       : 1);
      }
      // If the normalizer removes accents itself, a plain form would count its word a second time.
      std::erase_if(slice.derived_tokens, [&](const DerivedToken& token) {
        return token.source_word != DerivedToken::kNoSourceWord &&
               slice.word_to_term[token.source_word] == slice.word_to_term[token.word];
      });
    }
    if (has_verbatim_terms()) std::fill_n(text_.word_to_term.begin(), word_count, kUnseenWord);
  }

  bool has_verbatim_terms() const { return !rows_.items.empty() && rows_.items[0].is_term; }

  std::vector<std::string> analyze_words(std::span<const std::string_view> words) const {
    if (!has_verbatim_terms()) return analyzer_.analyze_words(words);
    std::vector<std::string> terms;
    terms.reserve(words.size());
    for (const std::string_view word : words) terms.emplace_back(word.substr(1));
    return terms;
  }

  /// The first step of the counting sort. Sets `slice.position_ends` to the start offset of each term's
  /// occurrences. To avoid a branch per token, stop words that are not indexed are treated as one term whose
  /// occurrences all overwrite element 0.
  void count_occurrences(Slice& slice) const {
    Array<std::uint32_t>& offsets = slice.position_ends;
    offsets.assign(kFirstTerm + text_.words.size(), 0);
    for (std::size_t word = 0; word < slice.word_counts.size(); ++word)
      offsets[slice.word_to_term[word]] += slice.word_counts[word];
    for (const DerivedToken& token : slice.derived_tokens)
      offsets[slice.word_to_term[token.word]] += kDerivedEntryCount;
    offsets[kStopWord] = 1;
    std::uint64_t total = 0;
    for (std::uint32_t& offset : offsets) total += std::exchange(offset, static_cast<std::uint32_t>(total));
    if (total > UINT32_MAX)
      throw ValueError(
          "one batch must have fewer than 2^32 words and derived words; write fewer rows at a time");
    slice.occurrences.resize(total);
    if (group_.positions) slice.positions.resize(total);
  }

  /// The second step of the counting sort. Advances `slice.position_ends` from each term's start offset to
  /// its end offset, and sets the lengths of the documents.
  void scatter_occurrences(Slice& slice, std::size_t worker) {
    const auto scatter_entry = [&, has_positions = group_.positions](
                                   std::uint32_t word, std::uint32_t occurrence, std::uint32_t position) {
      const std::uint32_t term_ref = slice.word_to_term[word];
      const std::uint32_t index = slice.position_ends[term_ref];
      slice.position_ends[term_ref] = index + (term_ref != kStopWord ? 1 : 0);
      slice.occurrences[index] = occurrence;
      __builtin_prefetch(slice.occurrences.data() + index + kEntriesPerCacheLine, 1);
      if (!has_positions) return;
      slice.positions[index] = position;
      __builtin_prefetch(slice.positions.data() + index + kEntriesPerCacheLine, 1);
    };
    std::size_t item_begin = 0;
    auto item_end = slice.item_ends.begin();
    auto derived = slice.derived_tokens.begin();
    std::size_t unchecked_bytes = 0;
    for (DocId doc = slice.begin; doc < slice.end; ++doc) {
      std::uint32_t position = 0;
      for (const TextRows::Item& item : get_items(doc)) {
        check_cancellation(item, unchecked_bytes, worker);
        const std::uint32_t occurrence = doc << kColumnBits | item.field;
        std::uint32_t length = 0;
        slice.tokens.for_each(item_begin, *item_end, [&](std::uint32_t word) {
          scatter_entry(word, occurrence, position++);
          length += slice.word_lengths[word];
        });
        item_begin = *item_end++;
        text_.lengths[doc * group_.weights.size() + item.field] += length;
        slice.max_position = std::max(slice.max_position, position - std::min(position, 1U));
        position += item.is_term ? 0 : kPositionIncrementGap;
      }
      // A shape is below 256, so it fits any width of positions.
      for (; derived != slice.derived_tokens.end() && derived->doc == doc; ++derived) {
        scatter_entry(derived->word, doc << kColumnBits | derived->column, derived->position);
        scatter_entry(derived->word, doc << kColumnBits | derived->column, derived->shape);
      }
    }
    ++slice.position_ends[kStopWord];
    slice.tokens = TokenBuffer();
    slice.derived_tokens = Array<DerivedToken>();
    slice.item_ends = Array<std::size_t>();
  }

  /// Combines the occurrences of each term in each document into a posting. The documents overwrite the
  /// occurrences that have been read.
  void group_occurrences(Slice& slice, std::size_t worker) const {
    slice.posting_docs = std::move(slice.occurrences);
    slice.posting_codes.resize(slice.posting_docs.size());
    slice.posting_ends.assign(slice.position_ends.size(), 0);
    std::uint32_t* const entries = slice.posting_docs.data();
    std::uint32_t* const codes = slice.posting_codes.data();
    std::size_t posting_count = 0;
    for (std::size_t term_ref = kFirstTerm; term_ref < slice.position_ends.size(); ++term_ref) {
      const std::size_t begin = slice.position_ends[term_ref - 1];
      const std::size_t end = slice.position_ends[term_ref];
      if (begin / kOccurrencesPerCheckpoint != end / kOccurrencesPerCheckpoint) context_.checkpoint(worker);
      DocId doc = kNoDoc;
      std::uint32_t code = 0;
      for (const std::uint32_t occurrence : std::span(entries + begin, end - begin)) {
        const std::uint32_t is_new_doc =
            std::exchange(doc, occurrence >> kColumnBits) != occurrence >> kColumnBits ? 1 : 0;
        code = slice.codes.add_occurrence(code & (is_new_doc - 1), occurrence % (1U << kColumnBits));
        posting_count += is_new_doc;
        entries[posting_count - 1] = doc;
        codes[posting_count - 1] = code;
      }
      slice.posting_ends[term_ref] = static_cast<std::uint32_t>(posting_count);
    }
    for (const std::uint32_t code : std::span(codes, posting_count)) slice.codes.mark_final(code);
  }

  void append_postings(std::uint32_t term_ref, TermPostings& postings) const {
    const auto append_range = [&](const Array<std::uint32_t>& source, const Array<std::uint32_t>& ends,
                                  Array<std::uint32_t>& target) {
      const std::size_t old_size = target.size();
      target.resize(old_size + ends[term_ref] - ends[term_ref - 1]);
      std::copy(source.begin() + ends[term_ref - 1], source.begin() + ends[term_ref],
                target.data() + old_size);
      return std::span(target).subspan(old_size);
    };
    for (const Slice& slice : slices_) {
      append_range(slice.posting_docs, slice.posting_ends, postings.docs);
      for (std::uint32_t& code : append_range(slice.posting_codes, slice.posting_ends, postings.codes))
        code += slice.first_code;
      if (group_.positions) append_range(slice.positions, slice.position_ends, postings.positions);
    }
  }

  const TextRows& rows_;
  std::span<const std::uint32_t> order_;
  const FieldAnalyzer& analyzer_;
  const TextGroup& group_;
  ExecutionContext& context_;
  std::vector<Slice> slices_;
  InvertedText text_;
};

}  // namespace

void invert_text(const TextRows& rows, std::span<const std::uint32_t> order, const FieldAnalyzer& analyzer,
                 const SectionWriter& writer, ExecutionContext& context) {
  Inverter(rows, order, analyzer, context).write(writer);
}

}  // namespace corymb
