#include "search/query/statistics.hpp"

#include "index/global_statistics.hpp"

namespace corymb {

Statistics::Statistics(const AnalyzedQuery& query, const Snapshot& snapshot)
    : doc_count(snapshot.size()),
      term_doc_counts(query.terms.size()),
      total_lengths(snapshot.schema->text_groups.size()) {
  for (const AnalyzedQuery::DisMaxClause& clause : query.clauses) {
    total_lengths[clause.group].resize(snapshot.schema->text_groups[clause.group].weights.size());
  }
  for (const AnalyzedQuery::PathClause& path : query.paths)
    path_doc_frequencies.emplace_back(path.labels.size(), 0);

  for (std::size_t segment_index = 0; segment_index < snapshot.segments.size(); ++segment_index) {
    const LiveSegment& segment = snapshot[segment_index];
    for (std::size_t group = 0; group < total_lengths.size(); ++group) {
      std::vector<std::uint64_t>& totals = total_lengths[group];
      if (!totals.empty())
        std::ranges::transform(totals, segment.total_lengths(group), totals.begin(), std::plus());
    }
    for (std::size_t i = 0; i < query.terms.size(); ++i) {
      const AnalyzedQuery::Term& term = query.terms[i];
      if (const std::optional<TermId> id = query.term_id(segment_index, i)) {
        const std::size_t all_count = segment.count_docs_with_term(term.group, term.mask, *id);
        term_doc_counts[i].all += all_count;
        term_doc_counts[i].primary +=
            snapshot.schema->text_groups[term.group].has_derived_words()
                ? segment.count_docs_with_term(term.group, term.mask, *id, Occurrences::kPrimary)
                : all_count;
      }
    }
    for (std::size_t i = 0; i < query.paths.size(); ++i) {
      const AnalyzedQuery::PathClause& path = query.paths[i];
      const std::vector<CategoryId> categories = segment->taxonomy(path.taxonomy).find_path(path.labels);
      for (std::size_t level = 0; level < categories.size(); ++level) {
        path_doc_frequencies[i][level] += segment.count_subtree_docs(path.taxonomy, categories[level]);
      }
    }
  }
  if (snapshot.global_statistics != nullptr) apply_global_statistics(query, *snapshot.global_statistics);
}

void Statistics::apply_global_statistics(const AnalyzedQuery& query,
                                         const GlobalStatistics& global_statistics) {
  const auto apply_total = [&](std::uint64_t& count, const auto&... parts) {
    count = global_statistics.get_or_record_total(
        make_statistics_key(GlobalStatistics::kCountKeyPrefix, parts...), count);
  };
  apply_total(doc_count, "documents");
  for (std::size_t group = 0; group < total_lengths.size(); ++group) {
    for (std::size_t field = 0; field < total_lengths[group].size(); ++field)
      apply_total(total_lengths[group][field], "length", group, field);
  }
  for (std::size_t i = 0; i < term_doc_counts.size(); ++i) {
    const AnalyzedQuery::Term& term = query.terms[i];
    apply_total(term_doc_counts[i].all, "term", term.group, term.mask, term.text);
    apply_total(term_doc_counts[i].primary, "primary", term.group, term.mask, term.text);
  }
  for (std::size_t i = 0; i < path_doc_frequencies.size(); ++i) {
    std::string labels;
    for (std::size_t level = 0; level < path_doc_frequencies[i].size(); ++level) {
      labels += make_statistics_key(GlobalStatistics::kCountKeyPrefix, query.paths[i].labels[level]);
      apply_total(path_doc_frequencies[i][level], "path", query.paths[i].taxonomy, labels);
    }
  }
}

std::uint64_t Statistics::get_doc_frequency(const AnalyzedQuery& query,
                                            const AnalyzedQuery::DisMaxClause& clause, const TextGroup& group,
                                            std::uint32_t penalty) const {
  const bool is_exact_only = penalty == 0 && group.get_version() != AnalyzerVersion::kVersion1;
  // The document frequency of a multi-term expansion is only an upper bound (that of its rarest term), so it
  // is used only if no single-term expansion occurs.
  std::uint64_t max_term_df = 0;
  std::uint64_t max_phrase_df = 0;
  for (const AnalyzedQuery::TermExpansion& expansion : query.get_expansions(clause)) {
    if (is_exact_only && expansion.penalty > 0) break;
    std::uint64_t min_df = UINT64_MAX;
    for (std::uint32_t term = expansion.terms.begin; term < expansion.terms.end; ++term)
      min_df = std::min(min_df, term_doc_counts[term].get_doc_frequency());
    std::uint64_t& max_df = expansion.terms.size() == 1 ? max_term_df : max_phrase_df;
    max_df = std::max(max_df, min_df);
  }
  return max_term_df > 0 ? max_term_df : max_phrase_df;
}

double Statistics::compute_idf_weight(const AnalyzedQuery& query, const AnalyzedQuery::DisMaxClause& clause,
                                      const TextGroup& group, std::uint32_t penalty) const {
  if (!clause.slop)
    return compute_term_weight(group, get_doc_frequency(query, clause, group, penalty), doc_count);
  const AnalyzedQuery::IndexRange terms = query.expansions[clause.expansions.begin].terms;
  const bool has_only_stop_words = std::ranges::all_of(
      std::span(query.terms).subspan(terms.begin, terms.size()), is_stop_term, &AnalyzedQuery::Term::text);
  double sum = 0;
  for (std::uint32_t term = terms.begin; term < terms.end; ++term) {
    if (has_only_stop_words || !is_stop_term(query.terms[term].text))
      sum += compute_term_weight(group, term_doc_counts[term].get_doc_frequency(), doc_count);
  }
  return sum;
}

std::uint64_t Statistics::get_primary_doc_frequency(const AnalyzedQuery& query,
                                                    const AnalyzedQuery::DisMaxClause& clause) const {
  const std::span<const AnalyzedQuery::TermExpansion> expansions = query.get_expansions(clause);
  const bool has_one_exact_term = expansions[0].kind == AnalyzedQuery::ExpansionKind::kOriginal &&
                                  expansions[0].terms.size() == 1 &&
                                  (expansions.size() == 1 || expansions[1].penalty > 0);
  const TermDocCounts& counts = term_doc_counts[expansions[0].terms.begin];
  return has_one_exact_term && counts.is_mostly_derived() ? counts.primary : 0;
}

double Statistics::compute_average_length(const AnalyzedQuery& query,
                                          const AnalyzedQuery::DisMaxClause& clause,
                                          const TextGroup& group) const {
  const std::vector<float>& weights = clause.weighting == AnalyzedQuery::kSchemaWeights
                                          ? group.weights
                                          : query.weightings[clause.weighting].weights;
  double total = 0;
  for (std::size_t field = 0; field < weights.size(); ++field) {
    if ((clause.mask >> field & 1) == 0) continue;
    total += weights[field] * static_cast<double>(total_lengths[clause.group][field]);
  }
  return total / static_cast<double>(std::max<std::uint64_t>(doc_count, 1));
}

}  // namespace corymb
