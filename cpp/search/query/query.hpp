#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "filter/condition.hpp"
#include "vector/store/options.hpp"

// Queries and filters are plain data. They refer to fields by name and are independent of any index.

namespace corymb {

struct Synonyms;

/// The text fields to search. std::nullopt selects all of them.
using FieldNames = std::optional<std::vector<std::string>>;

/// BM25F weights by field name. They override the schema's weights for one query.
using FieldWeights = std::vector<std::pair<std::string, double>>;

/// Which words of a Match are expanded to the indexed words within a small edit distance.
enum class Fuzziness : std::uint8_t {
  kNever,
  /// Only the words that no live document contains.
  kIfAbsent,
  kAlways,
};

/// Matches the terms of `text`, and scores by BM25F.
struct Match {
  std::string text;
  FieldNames fields = {};
  /// Minimum-should-match: the number of distinct query terms, excluding stop words, that a document must
  /// contain. If the query has fewer terms, all of them are required.
  std::size_t require = 1;
  Fuzziness fuzzy = Fuzziness::kNever;
  /// Expands the last word as a prefix, unless `text` has a space or punctuation after it.
  bool prefix = false;
  /// The synonyms, or null. They must have been analyzed with the schema of the index being searched.
  std::shared_ptr<const Synonyms> synonyms = {};
  FieldWeights field_weights = {};
};

/// Matches the terms of `text` in order. `slop` is the maximum total difference between their position gaps
/// in the document and in `text`.
struct Phrase {
  std::string text;
  FieldNames fields = {};
  std::uint32_t slop = 0;
  FieldWeights field_weights = {};
};

/// Like a Match on all Text fields, for terms that are not analyzed.
struct Terms {
  std::vector<std::string> terms;
};

/// Scores documents by the similarity of their taxonomy paths to `path`.
struct Category {
  /// An encoded Value: a string, or a tuple of labels.
  std::string path;
  std::optional<std::string> field;
  /// The query matches the subtree of the ancestor that is this many levels above `path`.
  std::size_t widen;
};

/// A disjunction of `clauses`. The score is the exact weighted sum of the clause scores.
struct Sum {
  struct Clause {
    double weight;
    std::variant<Match, Phrase, Terms, Category> query;
  };
  std::vector<Clause> clauses;
};

/// A nearest-neighbor query. `field` may be omitted if the schema has one vector field.
struct Near {
  std::vector<float> vector;
  std::optional<std::string> field;
  NearOptions options;
  /// If set, the query matches only this many of the nearest documents. It must be at least 1.
  std::optional<std::size_t> limit = {};
};

/// Scores by the similarity to the mean of `likes` minus the similarity to the mean of `dislikes`.
struct Like {
  std::vector<std::vector<float>> likes;
  std::vector<std::vector<float>> dislikes = {};
  /// The ids of the example documents, which are excluded from the results.
  std::vector<std::variant<std::int64_t, std::string>> excluded_ids = {};
  std::optional<std::string> field = {};
};

enum class Fusion : std::uint8_t { kBlend, kReciprocalRank };

struct Query;

/// Fuses the top `depth` hits of each subquery. `weights` is parallel to `subqueries`.
struct Hybrid {
  std::vector<Query> subqueries;
  std::vector<float> weights;
  Fusion fusion;
  std::size_t depth;
};

struct Query {
  std::variant<Sum, Near, Like, Hybrid> node;
};

/// Accepts the documents with these integer ids. The caller must keep the array alive.
struct IdList {
  std::span<const std::int64_t> ids;
};

/// Accepts the document with integer id `i` if `allowed[i]` is nonzero. The caller must keep the array
/// alive.
struct IdMask {
  std::span<const std::uint8_t> allowed;
};

struct Filter;

struct BooleanFilter {
  BooleanOperator operation;
  std::vector<Filter> operands;
};

struct Filter {
  std::variant<Condition, Sum, BooleanFilter, IdList, IdMask> node;
};

}  // namespace corymb
