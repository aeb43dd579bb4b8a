#include "lexical/postings/candidates.hpp"

#include "simd/bit_kernels.hpp"

namespace corymb {
namespace {

/// `add_docs` filters postings by the candidates only if at most `doc_count / kSelectiveDivisor` remain.
constexpr std::size_t kSelectiveDivisor = 256;

/// An intersection is stored as a list if its expected size, assuming independent terms, is at most
/// `doc_count / kListDivisor`.
constexpr double kListDivisor = 1024;

/// Only this many bitsets are intersected word by word. The result is then small enough that probing the
/// remaining bitsets per document is cheaper.
constexpr std::size_t kMaxIntersectedSets = 3;

void filter_docs(Array<DocId>& docs, const std::uint64_t* words) {
  docs.resize(simd::text_kernels().filter_docs(words, docs.data(), docs.size()));
}

/// Returns the intersection of two or more bitsets as a list. Works in chunks that fit in the CPU cache.
Array<DocId> list_intersection(std::span<const std::uint64_t* const> sets, std::size_t word_count) {
  constexpr std::size_t kChunkWords = 128;
  std::uint64_t words[kChunkWords];
  DocId members[64 * kChunkWords + 8];
  Array<DocId> docs;
  docs.reserve(8 * kChunkWords);
  for (std::size_t first_word = 0; first_word < word_count; first_word += kChunkWords) {
    const std::size_t chunk_word_count = std::min(kChunkWords, word_count - first_word);
    const std::uint64_t* partial_result = sets[0] + first_word;
    for (const std::uint64_t* set :
         sets.subspan(1, std::min<std::size_t>(sets.size() - 1, kMaxIntersectedSets - 1)))
      simd::bit_kernels().intersect(std::exchange(partial_result, words), set + first_word, chunk_word_count,
                                    words);
    const std::size_t count = simd::text_kernels().list_members(words, chunk_word_count, members);
    docs.resize(docs.size() + count);
    std::transform(members, members + count, docs.end() - static_cast<std::ptrdiff_t>(count),
                   [base = static_cast<DocId>(64 * first_word)](DocId doc) { return base + doc; });
  }
  for (const std::uint64_t* set : sets.subspan(std::min(sets.size(), kMaxIntersectedSets)))
    filter_docs(docs, set);
  return docs;
}

}  // namespace

Candidates Candidates::intersect_terms(std::vector<SegmentTerm> terms) const {
  std::ranges::sort(terms, {}, [](SegmentTerm term) { return term.inverted_index->posting_count(term.id); });
  std::vector<const std::uint64_t*> bitmaps;
  bitmaps.reserve(terms.size() + 1);
  std::vector<SegmentTerm> sparse_terms;
  sparse_terms.reserve(terms.size());
  auto expected_count = static_cast<double>(doc_count_);
  for (const SegmentTerm term : terms) {
    expected_count *=
        static_cast<double>(term.inverted_index->posting_count(term.id)) / static_cast<double>(doc_count_);
    const std::uint64_t* term_bitmaps = term.inverted_index->postings(term.id).bitmaps;
    if (term_bitmaps == nullptr) {
      sparse_terms.push_back(term);
    } else {
      bitmaps.push_back(term_bitmaps);
    }
  }
  const bool starts_from_list =
      list_ && (sparse_terms.empty() ||
                list_->size() <= sparse_terms[0].inverted_index->posting_count(sparse_terms[0].id));
  if (!starts_from_list && set() != nullptr) bitmaps.push_back(set()->words().data());
  if (!starts_from_list && sparse_terms.empty() && bitmaps.size() > 1 &&
      expected_count <= static_cast<double>(doc_count_) / kListDivisor)
    return {doc_count_, list_intersection(bitmaps, DocSet::get_word_count(doc_count_))};
  if (!starts_from_list && sparse_terms.empty()) {
    Candidates result(doc_count_, nullptr);
    if (!bitmaps.empty()) result.set_ = DocSet::intersect_all(doc_count_, bitmaps);
    return result;
  }
  Array<DocId> docs;
  if (starts_from_list) {
    docs = *list_;
  } else {
    sparse_terms[0].inverted_index->list_docs(sparse_terms[0].id, docs);
    sparse_terms.erase(sparse_terms.begin());
  }
  for (const std::uint64_t* words : bitmaps) filter_docs(docs, words);
  Array<std::uint32_t> posting_indices(docs.size());
  for (const SegmentTerm term : sparse_terms) {
    simd::text_kernels().find_postings(term.inverted_index->postings(term.id), {0, 0}, docs.data(),
                                       docs.size(), posting_indices.data());
    std::size_t kept_count = 0;
    for (std::size_t i = 0; i < docs.size(); ++i) {
      docs[kept_count] = docs[i];
      kept_count += posting_indices[i] != simd::kNoPosting ? 1 : 0;
    }
    docs.resize(kept_count);
  }
  return {doc_count_, std::move(docs)};
}

void Candidates::intersect_docs(DocSet docs) {
  if (list_) {
    filter_docs(*list_, docs.words().data());
    set_.reset();
  } else {
    if (set() != nullptr) docs &= *set();
    set_ = std::move(docs);
  }
  borrowed_ = nullptr;
  count_.reset();
}

std::size_t Candidates::count() const {
  if (!count_) count_ = list_ ? list_->size() : set() == nullptr ? doc_count_ : set()->count();
  return *count_;
}

const DocSet* Candidates::set() const {
  if (borrowed_ == nullptr && !set_ && list_) {
    DocSet& docs = set_.emplace(DocSet::make_empty(doc_count_));
    for (const DocId doc : *list_) docs.insert(doc);
  }
  return set_ ? &*set_ : borrowed_;
}

std::span<const DocId> Candidates::list() const {
  if (list_) return *list_;
  const DocSet& docs = set() == nullptr ? set_.emplace(DocSet::make_full(doc_count_)) : *set();
  Array<DocId> members(count() + 8);
  members.resize(simd::text_kernels().list_members(docs.words().data(), docs.words().size(), members.data()));
  return list_.emplace(std::move(members));
}

void Candidates::add_docs(SegmentTerm term, FieldMask mask, DocSet& docs) const {
  const InvertedIndex& inverted_index = *term.inverted_index;
  if (count() > doc_count_ / kSelectiveDivisor) {
    inverted_index.add_docs(term.id, mask, docs);
    return;
  }
  const float* frequencies =
      mask == inverted_index.group().all_fields() ? nullptr : inverted_index.view(mask).frequencies.data();
  for_each_posting(term, {}, [&](DocId doc, std::uint64_t posting) {
    if (frequencies == nullptr || frequencies[inverted_index.code(posting)] > 0) docs.insert(doc);
  });
}

}  // namespace corymb
