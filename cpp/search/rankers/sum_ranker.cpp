#include "search/rankers/sum_ranker.hpp"

#include "search/collectors/top_k_collector.hpp"
#include "search/rankers/segment_scorer.hpp"
#include "search/rankers/sum_explanation.hpp"

namespace corymb {

SumRanker::SumRanker(const Sum& sum, const AcceptedDocs& accepted_docs, const Normalizer& normalizer)
    : accepted_docs_(accepted_docs),
      query_(sum, accepted_docs.snapshot(), normalizer),
      statistics_(query_, accepted_docs.snapshot()),
      weights_(query_, statistics_, *accepted_docs.snapshot().schema) {}

std::vector<Hit> SumRanker::search_top_k(std::size_t k) const {
  const Snapshot& snapshot = accepted_docs_.snapshot();
  const TopKCollector collector(snapshot, k, [&](std::uint32_t segment, TopDocsCollector& top_docs) {
    SegmentScorer(query_, weights_, accepted_docs_, segment).search_top_k(top_docs);
  });
  return collect_segments(collector, snapshot.segments.size());
}

DocSet SumRanker::matches(std::uint32_t segment) const {
  return ClauseMatcher(query_, accepted_docs_.snapshot(), segment)
      .find_matches(accepted_docs_.get_bitset(segment));
}

void SumRanker::rescore(std::span<Hit> all_hits) const {
  for_each_segment(all_hits, [&](std::uint32_t segment, std::span<Hit> hits, std::span<const DocId> docs) {
    std::vector<float> scores(docs.size());
    SegmentScorer(query_, weights_, accepted_docs_, segment).score_docs(docs, scores);
    for (std::size_t i = 0; i < docs.size(); ++i) hits[i].score = scores[i];
  });
}

Explanation SumRanker::explain(Hit hit) const {
  rescore({&hit, 1});
  std::vector<Explanation> parts = explain_clauses(query_, statistics_, weights_, accepted_docs_, hit);
  const char* description = hit.score != kNoMatch ? "sum of"
                            : parts.empty()       ? "the query has no searchable words"
                                                  : "no clause of the query matches";
  return {hit.score, description, std::move(parts)};
}

}  // namespace corymb
