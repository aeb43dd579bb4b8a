#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/snapshot.hpp"
#include "search/query/query.hpp"

namespace corymb {

/// Throws ValueError if `text` exceeds 1 MiB.
void validate_query_size(std::string_view text);
/// Throws ValueError if there are more than 1,024 `tokens`. The limit applies to queries that are expensive
/// per token, such as fuzzy queries and phrases. `subject` names the query in the error message.
void validate_term_count(std::span<const Token> tokens, std::string_view subject);

/// A Sum after text analysis and term expansion, resolved against one snapshot.
///
/// It is a weighted disjunction of text clauses and category paths. Each text clause is a disjunction-max
/// over its expansions, like Lucene's DisjunctionMaxQuery with a tie breaker of 0. A document's score is the
/// sum of its clause scores, in clause order, plus its path scores.
class AnalyzedQuery {
 public:
  static constexpr std::uint32_t kNoConstraint = ~std::uint32_t{0};
  static constexpr std::uint32_t kSchemaWeights = ~std::uint32_t{0};

  /// The indices [`begin`, `end`) into `terms` or `expansions`.
  struct IndexRange {
    std::uint32_t begin;
    std::uint32_t end;

    std::uint32_t size() const { return end - begin; }
  };

  struct Term {
    std::uint32_t group;
    /// The term's position within its phrase.
    std::uint32_t position;
    FieldMask mask;
    std::string text;
    /// The term in one segment, if analysis already resolved it there. This saves a dictionary lookup.
    SegmentTerm resolved_term = {};
  };

  enum class ExpansionKind : std::uint8_t { kOriginal, kSynonym, kSpelling, kRewrite, kCompound };

  /// One alternative of a clause: a single term, or a phrase of several terms.
  struct TermExpansion {
    IndexRange terms;
    /// The score is divided by 2^penalty.
    std::uint32_t penalty;
    ExpansionKind kind;
    /// The text shown in explanations. Empty for kOriginal.
    std::string label;
  };

  /// A subset of one text group's fields, with BM25F weights that differ from the schema's.
  struct Weighting {
    std::uint32_t group;
    FieldMask mask;
    /// One weight per field of the group.
    std::vector<float> weights;

    bool operator==(const Weighting&) const = default;
  };

  /// One token of a Match, or a whole Phrase, in one text group. Its score is that of its best expansion.
  struct DisMaxClause {
    std::uint32_t group;
    /// An index into `constraints`, or kNoConstraint.
    std::uint32_t constraint;
    FieldMask mask;
    /// An index into `weightings`, or kSchemaWeights.
    std::uint32_t weighting;
    double weight;
    /// Sorted by ascending penalty.
    IndexRange expansions;
    /// Set only for a Phrase, and for a model number in a Match. The first expansion is then the original.
    std::optional<std::uint32_t> slop;
    std::string original_text;
  };

  /// Satisfied by a document that matches at least `min_count` of the operands. An operand represents one
  /// distinct query token: it lists the token's clause index in each text group, and matches if any of those
  /// clauses does.
  struct MinShouldMatch {
    std::vector<std::vector<std::uint32_t>> operands;
    std::size_t min_count;
  };

  /// Implements `Match::require`. A constrained clause scores only in documents that satisfy at least one of
  /// the elements. There is one element for each tokenization of the query text.
  using MatchConstraint = std::vector<MinShouldMatch>;

  struct PathClause {
    std::uint32_t taxonomy;
    std::vector<std::string> labels;
    /// The minimum number of leading labels that a document's path must share to match.
    std::size_t min_depth;
    double weight;
  };

  /// Throws ValueError or TypeError for an unknown field, a field weight out of range or an invalid path.
  AnalyzedQuery(const Sum& sum, const Snapshot& snapshot, const Normalizer& normalizer);

  std::span<const TermExpansion> get_expansions(const DisMaxClause& clause) const {
    return std::span(expansions).subspan(clause.expansions.begin, clause.expansions.size());
  }

  /// Returns whether `clause` consists of only the original term, with no other expansion.
  bool is_single_term(const DisMaxClause& clause) const {
    const TermExpansion& first_expansion = expansions[clause.expansions.begin];
    return clause.expansions.size() == 1 && first_expansion.terms.size() == 1 &&
           first_expansion.kind == ExpansionKind::kOriginal;
  }

  /// Returns the position of each term of `expansion` within its phrase.
  std::vector<std::uint32_t> get_positions(const TermExpansion& expansion) const;

  /// Returns the id of `terms[term]` in a segment of the snapshot, or nullopt if the segment lacks it.
  std::optional<TermId> term_id(std::size_t segment, std::size_t term) const {
    return term_ids_[segment * terms.size() + term];
  }

  std::vector<DisMaxClause> clauses;
  std::vector<TermExpansion> expansions;
  std::vector<Term> terms;
  /// Contains no duplicates.
  std::vector<Weighting> weightings;
  std::vector<MatchConstraint> constraints;
  std::vector<PathClause> paths;

 private:
  /// A row-major table with one row per segment and one column per term.
  std::vector<std::optional<TermId>> term_ids_;
};

}  // namespace corymb
