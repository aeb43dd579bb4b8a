#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace corymb::api {

/// A full-text field, ranked by BM25. Text fields that differ only in `weight` are scored together with
/// BM25F.
struct Text {
  /// The field's BM25F weight.
  double weight = 1;
  /// The name of a Snowball stemmer, such as "english", which requires Analyzer::stem. An empty string
  /// disables stemming.
  std::string language = {};
  /// Words that are removed from documents and queries.
  std::vector<std::string> stopwords = {};
  /// BM25's term frequency saturation parameter.
  double k1 = 1.2;
  /// BM25's length normalization parameter, from 0 to 1.
  double b = 0.75;
};

/// A field of paths in a category tree, such as "Home / Tables".
struct Taxonomy {
  /// The string between the labels of a path.
  std::string separator = "/";
};

/// A dense vector field with at most one vector per document. The first vector written sets the dimension.
struct Vector {
  /// The similarity function. This option, `method` and `storage` take the same values as in Python's
  /// `Vector`.
  std::string metric = "cosine";
  /// The search index to build.
  std::string method = "hnsw";
  /// The number format of the stored vectors.
  std::string storage = "float32";
  /// The graph's parameters, as in Python's `Vector`. The index chooses those that are absent.
  std::optional<std::int64_t> m = {};
  std::optional<std::int64_t> ef_construction = {};
};

/// The schema of an index: the name and the definition of each indexed field.
using Fields = std::vector<std::pair<std::string, std::variant<Text, Taxonomy, Vector>>>;

/// Callbacks for the steps of text analysis that need large tables, to be implemented with a library of your
/// choice. They are called for words that the index does not contain yet, and must be thread-safe.
struct Analyzer {
  /// Returns the Snowball stem of the folded `word` in `language`. If it is unset, creating or opening an
  /// index with a field that has a language throws ValueError.
  std::function<std::string(std::string_view language, std::string_view word)> stem = {};
  /// Returns the word or category label `text`, folded as docs/format.md specifies. If it is unset, a
  /// non-ASCII word or label throws ValueError.
  std::function<std::string(std::string_view text)> fold = {};
};

}  // namespace corymb::api
