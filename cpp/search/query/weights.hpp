#pragma once

#include <optional>
#include <vector>

#include "search/query/statistics.hpp"

namespace corymb {

/// The scoring weights of an AnalyzedQuery, computed from its Statistics. They are the same for every
/// segment.
struct Weights {
  struct ClauseWeight {
    /// The idf weight of the expansions without a penalty, times the clause's weight in the query.
    float weight;
    /// The same for the expansions with a penalty.
    float penalized_weight;
    /// The same for the primary occurrences of the original term, if they have an idf of their own.
    std::optional<float> primary_weight;
    double average_length;

    float apply_penalty(std::uint32_t penalty) const {
      return penalty == 0 ? weight : penalized_weight / static_cast<float>(1U << penalty);
    }
  };

  Weights(const AnalyzedQuery& query, const Statistics& statistics, const Schema& schema) {
    clauses.reserve(query.clauses.size());
    for (const AnalyzedQuery::DisMaxClause& clause : query.clauses) {
      const TextGroup& group = schema.text_groups[clause.group];
      const auto compute_weight = [&](std::uint32_t penalty) {
        return static_cast<float>(clause.weight *
                                  statistics.compute_idf_weight(query, clause, group, penalty));
      };
      const bool has_penalty = query.get_expansions(clause).back().penalty > 0;
      clauses.push_back({compute_weight(0), has_penalty ? compute_weight(1) : 0, std::nullopt,
                         statistics.compute_average_length(query, clause, group)});
      if (const std::uint64_t primary_df = statistics.get_primary_doc_frequency(query, clause);
          primary_df > 0)
        clauses.back().primary_weight =
            static_cast<float>(clause.weight * compute_term_weight(group, primary_df, statistics.doc_count));
    }
    for (const std::vector<std::uint64_t>& levels : statistics.path_doc_frequencies) {
      std::vector<float>& cumulative_idfs = paths.emplace_back();
      double sum = 0;
      for (const std::uint64_t doc_frequency : levels)
        cumulative_idfs.push_back(
            static_cast<float>(sum += compute_idf(doc_frequency, statistics.doc_count)));
    }
  }

  std::vector<ClauseWeight> clauses;
  /// For each path, the cumulative idf from the root down to each level.
  std::vector<std::vector<float>> paths;
};

}  // namespace corymb
