#include "search/rankers/sum_explanation.hpp"

#include "search/rankers/ranker.hpp"
#include "search/rankers/segment_scorer.hpp"

namespace corymb {
namespace {

class ClauseExplainer {
 public:
  ClauseExplainer(const AnalyzedQuery& query, const Statistics& statistics, const Weights& weights,
                  const AcceptedDocs& accepted_docs, const Hit& hit)
      : query_(query),
        statistics_(statistics),
        weights_(weights),
        segment_(*accepted_docs.snapshot()[hit.segment].segment()),
        matcher_(query, accepted_docs.snapshot(), hit.segment),
        segment_scorer_(query, weights, accepted_docs, hit.segment),
        doc_(hit.doc),
        doc_as_candidates_(segment_.doc_count(), Array<DocId>(1, doc_)) {}

  std::vector<Explanation> explain_all() const {
    std::vector<Explanation> parts;
    for (std::size_t clause_index = 0; clause_index < query_.clauses.size();) {
      const std::uint32_t constraint = query_.clauses[clause_index].constraint;
      std::vector<Explanation> clause_parts;
      for (; clause_index < query_.clauses.size() && query_.clauses[clause_index].constraint == constraint;
           ++clause_index)
        clause_parts.push_back(explain_clause(clause_index));
      if (constraint == AnalyzedQuery::kNoConstraint ||
          matcher_.filter_candidates(query_.constraints[constraint], doc_as_candidates_).count() > 0) {
        std::ranges::move(clause_parts, std::back_inserter(parts));
        continue;
      }
      const AnalyzedQuery::MinShouldMatch& min_should_match = query_.constraints[constraint][0];
      parts.push_back({kNoMatch,
                       "the document has fewer than the " + std::to_string(min_should_match.min_count) +
                           " of " + std::to_string(min_should_match.operands.size()) + " words required",
                       std::move(clause_parts)});
    }
    for (std::size_t path = 0; path < query_.paths.size(); ++path) parts.push_back(explain_path(path));
    return parts;
  }

 private:
  /// Returns the comma-separated names of the fields that satisfy `is_included`. Unless `weights` is empty,
  /// each name is followed by its weight.
  template <class IsIncluded>
  std::string format_field_names(const IsIncluded& is_included, std::span<const float> weights = {}) const {
    std::string names;
    for (const Field& field : segment_.schema().fields) {
      if (!is_included(field)) continue;
      names += (names.empty() ? "" : ", ") + field.name;
      if (!weights.empty()) names += " (weight " + format_number(weights[field.ordinal_in_slot]) + ")";
    }
    return names;
  }

  std::string format_doc_frequency(std::uint64_t doc_frequency) const {
    return "in " + std::to_string(doc_frequency) + " of " + std::to_string(statistics_.doc_count) +
           " documents";
  }

  float find_frequency(const AnalyzedQuery::DisMaxClause& clause,
                       const AnalyzedQuery::TermExpansion& expansion, const ScoredFields& fields) const {
    float frequency = 0;
    if (expansion.terms.size() == 1) {
      if (const std::optional<TermId> term = matcher_.find_term_id(expansion))
        fields.find_frequencies(*term, {&doc_, 1}, &frequency);
    } else if (std::optional<PhraseMatcher> phrase =
                   matcher_.make_phrase_matcher(clause, expansion, fields.view)) {
      const Array<float> frequencies = phrase->find_matches(doc_as_candidates_).frequencies;
      frequency = frequencies.empty() ? 0 : frequencies[0];
    }
    return frequency;
  }

  struct BestExpansion {
    /// Null if no expansion matches.
    const AnalyzedQuery::TermExpansion* expansion = nullptr;
    float frequency = 0;
    float score = 0;
    /// Whether `score` is that of the primary occurrences, with their own idf.
    bool is_primary = false;
  };

  BestExpansion find_best_expansion(std::size_t clause_index, const ScoredFields& fields) const {
    const AnalyzedQuery::DisMaxClause& clause = query_.clauses[clause_index];
    const Weights::ClauseWeight& weight = weights_.clauses[clause_index];
    BestExpansion best;
    const auto update_best = [&](const AnalyzedQuery::TermExpansion& expansion, bool is_primary) {
      const float frequency = find_frequency(
          clause, expansion, is_primary ? segment_scorer_.get_primary_fields(clause_index) : fields);
      if (frequency == 0) return;
      const float score = (is_primary ? *weight.primary_weight : weight.apply_penalty(expansion.penalty)) *
                          fields.saturation.compute_factor(frequency, fields.view.lengths[doc_]);
      if (best.expansion == nullptr || std::abs(score) > std::abs(best.score))
        best = {&expansion, frequency, score, is_primary};
    };
    if (weight.primary_weight) update_best(query_.get_expansions(clause)[0], true);
    for (const AnalyzedQuery::TermExpansion& expansion : query_.get_expansions(clause))
      update_best(expansion, false);
    return best;
  }

  static std::string describe_expansion(const AnalyzedQuery::TermExpansion& expansion) {
    switch (expansion.kind) {
      case AnalyzedQuery::ExpansionKind::kOriginal:
        break;
      case AnalyzedQuery::ExpansionKind::kSynonym:
        return ", as its synonym " + quote(expansion.label) + ",";
      case AnalyzedQuery::ExpansionKind::kSpelling:
        return ", corrected or completed to " + quote(expansion.label) + ",";
      case AnalyzedQuery::ExpansionKind::kRewrite:
        return ", written as " + quote(expansion.label) + ",";
      case AnalyzedQuery::ExpansionKind::kCompound:
        return ", in the compound " + quote(expansion.label) + ",";
    }
    return "";
  }

  Explanation explain_clause(std::size_t clause_index) const {
    const AnalyzedQuery::DisMaxClause& clause = query_.clauses[clause_index];
    const ScoredFields fields = segment_scorer_.get_scored_fields(clause_index);
    const float length = fields.view.lengths[doc_];
    const BestExpansion best = find_best_expansion(clause_index, fields);
    const std::string subject = (clause.slop ? "phrase " : "word ") + quote(clause.original_text);
    const auto is_searched = [&](const Field& field) {
      return field.kind == FieldKind::kText && field.slot == clause.group &&
             (clause.mask >> field.ordinal_in_slot & 1) != 0;
    };
    const std::string field_names = clause.weighting == AnalyzedQuery::kSchemaWeights
                                        ? format_field_names(is_searched)
                                        : format_field_names(is_searched, fields.view.weights);
    if (best.expansion == nullptr) return {kNoMatch, subject + " is not in " + field_names};

    const TextGroup& group = fields.inverted_index.group();
    const std::uint32_t penalty = best.expansion->penalty;
    const std::uint64_t doc_frequency = best.is_primary
                                            ? statistics_.get_primary_doc_frequency(query_, clause)
                                            : statistics_.get_doc_frequency(query_, clause, group, penalty);
    const bool sums_idfs = clause.slop && !best.is_primary;
    Explanation node{best.score,
                     subject + describe_expansion(*best.expansion) + " in " + field_names + ": product of"};
    node.parts.push_back(
        {static_cast<float>(sums_idfs ? statistics_.compute_idf_weight(query_, clause, group, penalty)
                                      : compute_term_weight(group, doc_frequency, statistics_.doc_count)),
         sums_idfs ? "idf, summed over its words" : "idf: " + format_doc_frequency(doc_frequency)});
    node.parts.push_back({fields.saturation.compute_factor(best.frequency, length),
                          "frequency " + format_number(best.frequency) + " in a length of " +
                              format_number(length) + ", where the average is " +
                              format_number(fields.average_length)});
    if (penalty > 0) {
      const bool is_spelling = best.expansion->kind == AnalyzedQuery::ExpansionKind::kSpelling ||
                               best.expansion->kind == AnalyzedQuery::ExpansionKind::kSynonym;
      node.parts.push_back(
          {1 / static_cast<float>(1U << penalty),
           is_spelling ? "half for each edit and for a completion" : "penalty for an inexact form"});
    }
    if (clause.weight != 1) node.parts.push_back({static_cast<float>(clause.weight), "weight in the query"});
    return node;
  }

  Explanation explain_path(std::size_t path_index) const {
    const AnalyzedQuery::PathClause& path = query_.paths[path_index];
    std::string path_text;
    for (const std::string& label : path.labels) path_text += (path_text.empty() ? "" : " / ") + label;
    const std::string subject =
        "category " + quote(path_text) + " in " + format_field_names([&](const Field& field) {
          return field.kind == FieldKind::kTaxonomy && field.slot == path.taxonomy;
        });
    const PathScorer scorer = segment_scorer_.make_path_scorer(path_index);
    const PathScorer::BestMatch best_match = scorer.find_best_match(doc_);
    if (best_match.max_depth < path.min_depth) {
      return {kNoMatch, subject + ": the document shares " + std::to_string(best_match.max_depth) +
                            " of its levels, and needs " + std::to_string(path.min_depth)};
    }
    Explanation ancestors{best_match.depth == 0 ? 0 : weights_.paths[path_index][best_match.depth - 1],
                          "idf of the shared ancestors: sum of"};
    const TaxonomyColumn& column = segment_.taxonomy(path.taxonomy);
    const std::vector<CategoryId> categories = column.find_path(path.labels);
    for (std::size_t level = 0; level < best_match.depth; ++level) {
      const std::uint64_t doc_frequency = statistics_.path_doc_frequencies[path_index][level];
      ancestors.parts.push_back(
          {static_cast<float>(compute_idf(doc_frequency, statistics_.doc_count)),
           quote(column.label(categories[level])) + ", " + format_doc_frequency(doc_frequency)});
    }
    Explanation node{scorer.score(doc_).value_or(0), subject + ": product of", {std::move(ancestors)}};
    if (best_match.weight != 1) node.parts.push_back({best_match.weight, "weight of the document's path"});
    if (path.weight != 1) node.parts.push_back({static_cast<float>(path.weight), "weight in the query"});
    return node;
  }

  const AnalyzedQuery& query_;
  const Statistics& statistics_;
  const Weights& weights_;
  const Segment& segment_;
  ClauseMatcher matcher_;
  SegmentScorer segment_scorer_;
  DocId doc_;
  Candidates doc_as_candidates_;
};

}  // namespace

std::vector<Explanation> explain_clauses(const AnalyzedQuery& query, const Statistics& statistics,
                                         const Weights& weights, const AcceptedDocs& accepted_docs,
                                         const Hit& hit) {
  return ClauseExplainer(query, statistics, weights, accepted_docs, hit).explain_all();
}

}  // namespace corymb
