#include "lexical/scoring/phrase_matcher.hpp"

#include <numeric>

namespace corymb {
namespace {

/// Returns the number of leading terms whose positions are located in advance. An exact phrase usually fails
/// at its second term, so the positions of later terms are located on demand.
std::size_t count_eager_terms(std::size_t term_count, std::uint32_t slop) {
  return slop == 0 ? std::min<std::size_t>(term_count, 2) : term_count;
}

}  // namespace

PhraseMatcher::PhraseMatcher(const InvertedIndex& inverted_index, const InvertedIndex::View& view,
                             std::span<const TermId> terms, std::vector<std::uint32_t> phrase_positions,
                             std::uint32_t slop)
    : inverted_index_(inverted_index),
      view_(view),
      lookup_order_(terms.size()),
      slop_(slop),
      position_matcher_(phrase_positions, slop),
      extent_matcher_(std::move(phrase_positions), slop) {
  terms_.reserve(terms.size());
  for (const TermId term : terms) {
    const simd::PostingList list = inverted_index.postings(term);
    terms_.push_back({term, list, inverted_index.first_posting(term), {0, 0}, list.bitmaps != nullptr});
  }
  std::ranges::min_element(terms_, {}, [](const PhraseTerm& phrase_term) {
    return phrase_term.list.size;
  })->is_intersected = true;
  std::iota(lookup_order_.begin(), lookup_order_.end(), 0);
  std::ranges::sort(lookup_order_, {}, [&](std::size_t term_index) {
    return std::pair(terms_[term_index].is_intersected, terms_[term_index].list.size);
  });
}

template <class Predicate>
void PhraseMatcher::DocBatch::filter_docs(const Predicate& predicate) {
  std::uint64_t kept_mask = 0;
  for (std::size_t i = 0; i < count; ++i) kept_mask |= std::uint64_t{predicate(i)} << i;
  if (std::cmp_equal(std::popcount(kept_mask), count)) return;
  for (count = 0; kept_mask != 0; kept_mask &= kept_mask - 1, ++count) {
    const int i = std::countr_zero(kept_mask);
    std::tie(docs[count], slots[count], max_frequencies[count]) =
        std::tuple(docs[i], slots[i], max_frequencies[i]);
  }
}

/// Looks up the postings of each term, and removes a document from `batch` as soon as it lacks a term or is
/// not competitive.
template <class IsCompetitive>
void PhraseMatcher::prune_candidates(DocBatch& batch, const IsCompetitive& is_competitive) {
  const float* frequencies = view_.frequencies.data();
  for (const std::size_t term_index : lookup_order_) {
    if (batch.count == 0) return;
    PhraseTerm& term = terms_[term_index];
    const auto get_slice = [&](std::size_t i) -> PositionSlice& {
      return slices_[batch.slots[i] * terms_.size() + term_index];
    };
    std::uint32_t postings[DocBatch::kCapacity];
    term.cursor =
        simd::text_kernels().find_postings(term.list, term.cursor, batch.docs, batch.count, postings);
    for (std::size_t i = 0; i < batch.count; ++i) get_slice(i).start_index = term.first_posting + postings[i];
    if (!term.is_intersected)
      batch.filter_docs([&](std::size_t i) { return postings[i] != simd::kNoPosting; });
    for (std::size_t i = 0; i < batch.count; ++i)
      get_slice(i).code = inverted_index_.code(get_slice(i).start_index);
    // With slop, several occurrences can share a later term, so only the first term's frequency is an upper
    // bound.
    if (slop_ > 0 && term_index > 0 && inverted_index_.group().positions) continue;
    for (std::size_t i = 0; i < batch.count; ++i)
      batch.max_frequencies[i] = std::min(batch.max_frequencies[i], frequencies[get_slice(i).code]);
    batch.filter_docs([&](std::size_t i) {
      return is_competitive(batch.docs[i], batch.max_frequencies[i]) && batch.max_frequencies[i] > 0;
    });
  }
}

void PhraseMatcher::locate_positions(const DocBatch& batch) {
  const InvertedIndex::Positions& positions = inverted_index_.positions();
  const auto for_each_slice = [&](const auto& visit) {
    for (const std::uint32_t slot : std::span(batch.slots, batch.count))
      std::ranges::for_each(
          std::span(slices_).subspan(slot * terms_.size(), count_eager_terms(terms_.size(), slop_)), visit);
  };
  for_each_slice([&](const PositionSlice& slice) {
    __builtin_prefetch(positions.starts.data() +
                       slice.start_index / kPositionStride * positions.starts.width());
  });
  for_each_slice([&](PositionSlice& slice) {
    slice.start_index = inverted_index_.find_first_position(slice.start_index);
    __builtin_prefetch(positions.values.data() + slice.start_index * positions.values.width());
  });
}

/// Calls `visit(doc, frequency)` for each competitive document that contains the phrase. Documents are
/// processed in batches so that their memory loads overlap.
template <class IsCompetitive, class Visit>
void PhraseMatcher::for_each_match(const Candidates& candidates, const IsCompetitive& is_competitive,
                                   const Visit& visit) {
  std::vector<SegmentTerm> terms;
  terms.reserve(terms_.size());
  for (const PhraseTerm& term : terms_) {
    if (term.is_intersected) terms.push_back({&inverted_index_, term.term});
  }
  const Candidates intersection = candidates.intersect_terms(std::move(terms));
  std::span<const DocId> remaining_docs = intersection.list();
  slices_.resize(terms_.size() * std::min(DocBatch::kCapacity, remaining_docs.size()));
  const float* lengths = view_.lengths.data();
  const bool has_positions = inverted_index_.group().positions;
  for (DocBatch batch; !remaining_docs.empty();) {
    batch.count = std::min(DocBatch::kCapacity, remaining_docs.size());
    std::copy_n(remaining_docs.begin(), batch.count, batch.docs);
    std::iota(batch.slots, batch.slots + batch.count, 0);
    std::fill_n(batch.max_frequencies, batch.count, HUGE_VALF);
    remaining_docs = remaining_docs.subspan(batch.count);
    for (std::size_t i = 0; terms_[lookup_order_[0]].is_intersected && i < batch.count; ++i)
      __builtin_prefetch(lengths + batch.docs[i]);
    prune_candidates(batch, is_competitive);
    if (has_positions) locate_positions(batch);
    for (std::size_t i = 0; i < batch.count; ++i) {
      const float phrase_frequency =
          has_positions ? std::min(compute_frequency(&slices_[batch.slots[i] * terms_.size()]),
                                   batch.max_frequencies[i])
                        : batch.max_frequencies[i];
      if (phrase_frequency > 0) visit(batch.docs[i], phrase_frequency);
    }
  }
}

float PhraseMatcher::compute_frequency_by_extents(const PositionSlice* slices) {
  const PackedInts& positions = inverted_index_.positions().values;
  const std::size_t field_count = view_.weights.size();
  const std::size_t column_count = inverted_index_.group().get_column_count();
  const auto read_tokens = [&](std::size_t term, std::vector<ExtentMatcher::Token>& tokens) {
    std::uint64_t entry = term < count_eager_terms(terms_.size(), slop_)
                              ? slices[term].start_index
                              : inverted_index_.find_first_position(slices[term].start_index);
    for (std::size_t column = 0; column < column_count; ++column) {
      const bool is_derived = column >= field_count;
      const std::uint32_t entry_count = is_derived ? kDerivedEntryCount : 1;
      const std::uint64_t end = entry + inverted_index_.counts()[slices[term].code * column_count + column];
      for (; entry + entry_count <= end; entry += entry_count) {
        const auto position = static_cast<std::uint32_t>(positions[entry]);
        ExtentMatcher::Token& token = tokens.emplace_back();
        token.extent =
            is_derived ? TokenExtent::unpack(position, positions[entry + 1]) : TokenExtent{position};
        token.label = static_cast<std::uint32_t>(is_derived ? column - field_count : column);
      }
    }
  };
  float phrase_frequency = 0;
  for (const ExtentMatcher::Token& first_token : extent_matcher_.find_matches(read_tokens)) {
    if ((view_.mask >> first_token.label & 1) != 0)
      phrase_frequency += view_.weights[first_token.label] / static_cast<float>(1 + first_token.distance);
  }
  return phrase_frequency;
}

float PhraseMatcher::compute_frequency(const PositionSlice* slices) {
  for (const PositionSlice& slice : std::span(slices, terms_.size())) {
    if (inverted_index_.has_derived_occurrences(slice.code)) return compute_frequency_by_extents(slices);
  }
  const PackedInts& positions = inverted_index_.positions().values;
  const std::size_t eager_count = count_eager_terms(terms_.size(), slop_);
  std::uint64_t lazy_first_position = 0;
  const std::span<const PhrasePositionMatcher::PhraseOccurrence> occurrences = position_matcher_.find_matches(
      [&](std::size_t term) {
        // Exact matching calls this once per term, before it reads that term's positions.
        if (term >= eager_count)
          lazy_first_position = inverted_index_.find_first_position(slices[term].start_index);
        return inverted_index_.occurrence_count(slices[term].code);
      },
      [&](std::size_t term, std::uint32_t i) {
        return static_cast<std::uint32_t>(
            positions[(term < eager_count ? slices[term].start_index : lazy_first_position) + i]);
      });
  if (occurrences.empty()) return 0;
  // The first term's positions are ordered by field, and its posting code gives the count for each field.
  const std::vector<float>& weights = view_.weights;
  auto occurrence = occurrences.begin();
  std::uint64_t field_end = 0;
  float phrase_frequency = 0;
  for (std::size_t field = 0; occurrence != occurrences.end(); ++field) {
    field_end +=
        inverted_index_.counts()[slices[0].code * inverted_index_.group().get_column_count() + field];
    double field_frequency = 0;
    for (; occurrence != occurrences.end() && occurrence->index < field_end; ++occurrence)
      field_frequency += 1.0 / (1 + occurrence->distance);
    if ((view_.mask >> field & 1) != 0)
      phrase_frequency += weights[field] * static_cast<float>(field_frequency);
  }
  return phrase_frequency;
}

PhraseMatcher::PhraseMatches PhraseMatcher::find_matches(const Candidates& candidates) {
  constexpr std::size_t kReservedMatchCount = 64;
  PhraseMatches matches;
  matches.docs.reserve(kReservedMatchCount);
  matches.frequencies.reserve(kReservedMatchCount);
  const auto accept_all = [](DocId, float) { return true; };
  for_each_match(candidates, accept_all, [&](DocId doc, float frequency) {
    matches.docs.push_back(doc);
    matches.frequencies.push_back(frequency);
  });
  return matches;
}

void PhraseMatcher::search_top_k(const ScoredFields& scored_fields, float weight,
                                 const Candidates& candidates, TopDocsCollector& collector) {
  const auto compute_score = [&](DocId doc, float frequency) {
    return weight * scored_fields.saturation.compute_factor(frequency, scored_fields.view.lengths[doc]);
  };
  // The phrase frequency is bounded by the term frequencies.
  const auto is_competitive = [&](DocId doc, float max_frequency) {
    return compute_score(doc, max_frequency) * kMaxScoreMargin >= collector.threshold();
  };
  for_each_match(candidates, is_competitive, [&](DocId doc, float frequency) {
    collector.reserve(1);
    collector.collect(compute_score(doc, frequency), doc);
    collector.update_threshold();
  });
}

}  // namespace corymb
