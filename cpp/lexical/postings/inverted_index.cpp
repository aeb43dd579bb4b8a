#include "lexical/postings/inverted_index.hpp"

#include <cmath>
#include <numeric>

#include "lexical/postings/block_header.hpp"
#include "simd/bit_kernels.hpp"

namespace corymb {

InvertedIndex::InvertedIndex(const SectionReader& reader, std::size_t doc_count, const TextGroup& group)
    : reader_(reader),
      group_(group),
      doc_count_(doc_count),
      block_count_(DocSet::get_word_count(doc_count)),
      header_(reader.read_value<TextHeader>("header")),
      words_(reader.with_prefix("words")),
      word_to_term_(reader, "meanings", words_.size()),
      word_counts_(group.counts_words ? PackedInts(reader, "word_counts", words_.size()) : PackedInts()),
      posting_starts_(reader, "starts"),
      header_starts_(reader, "run_starts", posting_starts_.size()),
      derived_doc_counts_(group.has_derived_words()
                              ? PackedInts(reader, "derived_doc_counts", posting_starts_.size() - 1)
                              : PackedInts()),
      codes_(reader, "codes"),
      lengths_(reader, "lengths", doc_count * group.weights.size()),
      counts_(reader.read_array<std::uint32_t>("counts")),
      headers_(reader.read_array<std::uint32_t>("runs")),
      offsets_(reader.read_array<std::uint8_t>("offsets", codes_.size())),
      total_lengths_(group.weights.size(), 0),
      occurrences_(counts_.size() / group.get_column_count(), 0),
      has_derived_(occurrences_.size(), 0) {
  const std::size_t column_count = group.get_column_count();
  for (std::size_t index = 0; index < occurrences_.size() * column_count; ++index) {
    occurrences_[index / column_count] += counts_[index];
    if (index % column_count >= group.weights.size() && counts_[index] > 0)
      has_derived_[index / column_count] = 1;
  }
  if (reader.needs_validation()) validate();
  for (std::size_t field = 0; field < total_lengths_.size(); ++field) {
    for (std::size_t index = field; index < lengths_.size(); index += total_lengths_.size())
      total_lengths_[field] += lengths_[index];
  }
}

void InvertedIndex::validate() const {
  const std::size_t code_count = occurrences_.size();
  check_integrity(posting_starts_.are_valid_offsets(codes_.size()) &&
                      header_starts_.are_valid_offsets(headers_.size()) && term_count() <= words_.size() &&
                      header_.frequent_count <= term_count(),
                  "posting bounds");
  check_integrity(std::isfinite(header_.average_length) && header_.average_length >= 0, "average length");
  check_integrity(word_to_term_.are_all_below(kFirstTerm + term_count()), "words");
  check_integrity(counts_.size() % group_.get_column_count() == 0 && codes_.width() <= 4 &&
                      codes_.are_all_below(code_count) && lengths_.width() <= 4,
                  "term counts");
  for (std::uint32_t code = 0; code < code_count; ++code)
    check_integrity(occurrence_count(code) > 0, "term counts");
  for (TermId term = 0; term < term_count(); ++term) {
    check_integrity(posting_count(term) <= doc_count_ && is_valid(get_stored_postings(term)), "postings");
    check_integrity(!is_frequent(term) || posting_count(term) >= doc_count_ / kFrequentTermDivisor,
                    "frequent terms");
    check_integrity(is_always_primary(term) || derived_doc_counts_[term] <= posting_count(term),
                    "derived counts");
  }
}

bool InvertedIndex::is_valid(const simd::PostingList& list) const {
  std::size_t posting_count = 0;
  bool are_headers_valid = true;
  // Offsets increase strictly within a block, so a non-increasing pair is valid only at a block boundary.
  std::size_t unordered_count = 0;
  for (std::size_t i = 1; i < list.size; ++i)
    unordered_count += list.offsets[i] <= list.offsets[i - 1] ? 1 : 0;
  std::size_t doc_end = 0;
  for (const std::uint32_t bits : std::span(list.headers, list.header_count)) {
    const BlockHeader header = BlockHeader::unpack(bits);
    const std::size_t first_doc = 64 * std::size_t{header.block};
    const std::size_t last_posting = posting_count + header.size - 1;
    if (last_posting >= list.size) return false;
    unordered_count -=
        posting_count > 0 && list.offsets[posting_count] <= list.offsets[posting_count - 1] ? 1 : 0;
    are_headers_valid &= first_doc >= doc_end && list.offsets[last_posting] < 64;
    doc_end = first_doc + list.offsets[last_posting] + 1;
    posting_count = last_posting + 1;
  }
  return are_headers_valid && unordered_count == 0 && posting_count == list.size && doc_end <= doc_count_;
}

std::optional<std::string_view> InvertedIndex::get_term(std::string_view word) const {
  const std::optional<std::uint32_t> word_index = words_.find(word);
  if (!word_index || get_word_term(*word_index) == kUnseenWord) return std::nullopt;
  return get_term(*word_index);
}

std::optional<TermId> InvertedIndex::find_term(std::string_view term) const {
  const std::optional<std::uint32_t> word_index = words_.find(term);
  return word_index && *word_index < term_count() ? word_index : std::nullopt;
}

void InvertedIndex::prefetch_term(TermId term) const {
  for (const PackedInts* values : {&posting_starts_, &header_starts_, &derived_doc_counts_}) {
    if (term < values->size()) __builtin_prefetch(values->data() + term * values->width());
  }
  __builtin_prefetch(words_[term].data());
}

simd::PostingList InvertedIndex::postings(TermId term) const {
  simd::PostingList list = get_stored_postings(term);
  if (is_frequent(term)) {
    dense_.get([&] { return DenseLists(header_.frequent_count, block_count_); }).attach(term, list);
  }
  return list;
}

simd::PostingList InvertedIndex::get_stored_postings(TermId term) const {
  simd::PostingList list{};
  list.codes = codes_.data() + posting_starts_[term] * codes_.width();
  list.code_width = static_cast<std::uint32_t>(codes_.width());
  list.size = static_cast<std::uint32_t>(posting_count(term));
  list.block_count = static_cast<std::uint32_t>(block_count_);
  list.headers = headers_.data() + header_starts_[term];
  list.header_count = header_starts_[term + 1] - header_starts_[term];
  list.offsets = offsets_.data() + posting_starts_[term];
  return list;
}

InvertedIndex::View InvertedIndex::build_view(FieldMask mask, std::span<const float> weights,
                                              Occurrences occurrences) const {
  constexpr std::size_t kTermsPerBucket = 64;
  View view{
      .mask = mask,
      .weights = {weights.begin(), weights.end()},
      .occurrences = occurrences,
      .has_stored_bounds = mask == group_.all_fields() && occurrences == Occurrences::kAll &&
                           std::ranges::equal(weights, group_.weights),
      .frequencies = compute_weighted_sums(counts_, group_.get_column_count(), weights, mask, occurrences),
      .primary_frequencies =
          compute_weighted_sums(counts_, group_.get_column_count(), weights, mask, Occurrences::kPrimary),
      .lengths = compute_weighted_sums(lengths_, weights.size(), weights, mask),
      .average_length = header_.average_length,
      .materialized_lists = {}};
  if (view.has_stored_bounds) return view;
  view.average_length =
      std::accumulate(view.lengths.begin(), view.lengths.end(), 0.0) / static_cast<double>(doc_count_);
  view.materialized_lists =
      decltype(View::materialized_lists)(header_.frequent_count + term_count() / kTermsPerBucket + 1);
  return view;
}

const InvertedIndex::View& InvertedIndex::view(FieldMask mask) const {
  return views_.get(mask, [&] { return build_view(mask, group_.weights, Occurrences::kAll); });
}

std::shared_ptr<const InvertedIndex::View> InvertedIndex::get_weighted_view(FieldMask mask,
                                                                            std::span<const float> weights,
                                                                            Occurrences occurrences) const {
  return weighted_views_.get_or_build(
      [&](const View& view) {
        return view.mask == mask && view.occurrences == occurrences &&
               std::ranges::equal(view.weights, weights);
      },
      [&] { return std::make_shared<const View>(build_view(mask, weights, occurrences)); });
}

const InvertedIndex::Positions& InvertedIndex::positions() const {
  return positions_.get([&] {
    const Positions positions{
        PackedInts(reader_, "positions"),
        PackedInts(reader_, "position_starts", (codes_.size() + kPositionStride - 1) / kPositionStride)};
    if (!reader_.needs_validation()) return positions;
    std::uint64_t position_count = 0;
    for (std::size_t posting = 0; posting < codes_.size() && position_count <= positions.values.size();
         ++posting) {
      check_integrity(
          posting % kPositionStride != 0 || positions.starts[posting / kPositionStride] == position_count,
          "positions");
      position_count += occurrence_count(code(posting));
    }
    check_integrity(position_count == positions.values.size() && positions.values.width() <= 4, "positions");
    return positions;
  });
}

std::uint64_t InvertedIndex::find_first_position(std::uint64_t posting) const {
  std::uint64_t first_position = positions().starts[posting / kPositionStride];
  for (std::uint64_t previous = posting - posting % kPositionStride; previous < posting; ++previous) {
    first_position += occurrence_count(code(previous));
  }
  return first_position;
}

void InvertedIndex::list_docs(TermId term, Array<DocId>& docs) const {
  const simd::PostingList list = get_stored_postings(term);
  docs.clear();
  docs.resize(list.size + 8);
  simd::text_kernels().list_docs(list, docs.data());
  docs.resize(list.size);
}

template <class Visit>
void InvertedIndex::for_each_doc(TermId term, FieldMask mask, Occurrences occurrences,
                                 const Visit& visit) const {
  thread_local Array<DocId> docs;
  list_docs(term, docs);
  if (mask == group_.all_fields() && occurrences == Occurrences::kAll) {
    std::ranges::for_each(docs, visit);
    return;
  }
  const Array<float>& frequencies =
      occurrences == Occurrences::kAll ? view(mask).frequencies : view(mask).primary_frequencies;
  for (std::size_t i = 0; i < docs.size(); ++i) {
    if (frequencies[code(posting_starts_[term] + i)] > 0) visit(docs[i]);
  }
}

void InvertedIndex::add_docs(TermId term, FieldMask mask, DocSet& docs) const {
  const simd::PostingList list = postings(term);
  if (mask == group_.all_fields() && list.bitmaps != nullptr) {
    simd::bit_kernels().unite(docs.words().data(), list.bitmaps, block_count_, docs.words().data());
  } else {
    for_each_doc(term, mask, Occurrences::kAll, [&](DocId doc) { docs.insert(doc); });
  }
}

std::size_t InvertedIndex::count_docs(TermId term, FieldMask mask, const DocSet* live,
                                      Occurrences occurrences) const {
  if (mask == group_.all_fields() && live == nullptr) {
    return posting_count(term) -
           (occurrences == Occurrences::kAll || is_always_primary(term) ? 0 : derived_doc_counts_[term]);
  }
  std::size_t count = 0;
  for_each_doc(term, mask, occurrences,
               [&](DocId doc) { count += live == nullptr || live->contains(doc) ? 1 : 0; });
  return count;
}

}  // namespace corymb
