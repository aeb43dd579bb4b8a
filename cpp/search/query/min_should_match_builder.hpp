#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "search/query/analyzed_query.hpp"

namespace corymb {

/// Builds the MinShouldMatch for one tokenization, by collecting each token's clauses in all text groups that
/// use that tokenization.
class MinShouldMatchBuilder {
 public:
  /// `term` is empty for a stop word that is not searched for. Two tokens are duplicates if they have the
  /// same term and `expansion_flags` in every group.
  void add_token(std::size_t position, std::string_view term, char expansion_flags, std::uint32_t clause) {
    if (position == operands_.size()) operands_.emplace_back();
    Operand& operand = operands_[position];
    operand.is_stop_word |= term.empty();
    operand.key.append(term).append({'\xFF', expansion_flags});
    operand.clauses.push_back(clause);
  }

  /// Appends the MinShouldMatch to `constraint`, unless it has no operands. Stop words are omitted, and
  /// duplicate tokens form one operand.
  void append_to(AnalyzedQuery::MatchConstraint& constraint, std::size_t min_count) {
    std::erase_if(operands_, [](const Operand& operand) { return operand.is_stop_word; });
    std::ranges::sort(operands_, {}, &Operand::key);
    std::vector<std::vector<std::uint32_t>> distinct_operands;
    distinct_operands.reserve(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (i == 0 || operands_[i].key != operands_[i - 1].key) distinct_operands.emplace_back();
      for (const std::uint32_t clause : operands_[i].clauses) {
        if (std::ranges::find(distinct_operands.back(), clause) == distinct_operands.back().end())
          distinct_operands.back().push_back(clause);
      }
    }
    min_count = std::min(min_count, distinct_operands.size());
    if (min_count > 0) constraint.push_back({std::move(distinct_operands), min_count});
  }

 private:
  struct Operand {
    std::string key;
    std::vector<std::uint32_t> clauses;
    bool is_stop_word = false;
  };
  std::vector<Operand> operands_;
};

}  // namespace corymb
