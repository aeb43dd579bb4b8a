#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lexical/postings/text_group.hpp"

// BM25F (Robertson, Zaragoza and Taylor, "Simple BM25 Extension to Multiple Weighted Fields", 2004): term
// frequencies and lengths are weighted sums over the fields, and saturation is applied once to the sum. A
// term's score is `compute_term_weight` times `Saturation::compute_factor`, the tf factor, which is in [0,
// 1].
//
// The BM25 variants follow Kamphuis et al., "Which BM25 Do You Mean?" (2020), except that BM25L and BM25+
// omit the score that they assign to an absent term. That constant does not affect the ranking, and without
// it all five variants share the same form of tf factor.

namespace corymb {

/// The delta that BM25L adds to the length-normalized term frequency.
inline constexpr double kBm25lDelta = 0.5;

/// Returns Lucene's BM25 idf, which is used for the default scoring and for categories.
inline double compute_idf(std::uint64_t doc_frequency, std::uint64_t doc_count) {
  return std::log1p((static_cast<double>(doc_count - doc_frequency) + 0.5) /
                    (static_cast<double>(doc_frequency) + 0.5));
}

/// Returns the maximum score of a term: its idf times the constant factor of the group's scoring formula.
inline double compute_term_weight(const TextGroup& group, std::uint64_t doc_frequency,
                                  std::uint64_t doc_count) {
  const auto n = static_cast<double>(std::max<std::uint64_t>(doc_count, 1));
  const auto df = static_cast<double>(std::max<std::uint64_t>(doc_frequency, 1));
  const double k1 = group.k1;
  switch (group.scoring) {
    case Scoring::kBm25:
      break;
    case Scoring::kRobertson:
      return std::log(std::max(1.0, (n - df + 0.5) / (df + 0.5)));
    case Scoring::kAtire:
      return std::log(n / df) * (k1 + 1);
    case Scoring::kBm25l:
      return std::log((n + 1) / (df + 0.5)) * (k1 + 1) * k1 / (k1 + kBm25lDelta);
    case Scoring::kBm25Plus:
      return std::log((n + 1) / df) * (k1 + 1);
    case Scoring::kTfIdf:
      return 1 + std::log((n + 1) / (df + 1));
  }
  return compute_idf(std::min<std::uint64_t>(std::max<std::uint64_t>(doc_frequency, 1), doc_count),
                     doc_count);
}

/// Computes the tf factor. The SIMD kernels produce bit-identical values.
struct Saturation {
  Saturation(const TextGroup& group, double average_length) : is_tf_idf(group.scoring == Scoring::kTfIdf) {
    const float k = group.scoring == Scoring::kBm25l ? static_cast<float>(group.k1 + kBm25lDelta) : group.k1;
    base = k * (1 - group.b);
    slope = average_length > 0 ? static_cast<float>(k * double{group.b} / average_length) : 0;
  }

  /// Requires `tf > 0`. It can exceed `length`, which excludes stop words and derived words.
  float compute_factor(float tf, float length) const {
    return is_tf_idf ? std::sqrt(tf / std::max(length, tf)) : tf / (tf + (base + slope * length));
  }

  /// Returns an upper bound on the tf factor, quantized so that 255 represents 1.
  std::uint8_t compute_bound(float tf, float length) const {
    return static_cast<std::uint8_t>(std::min(255.0F, 255 * compute_factor(tf, length) + 1));
  }

  bool is_tf_idf;
  float base = 0;
  float slope = 0;
};

}  // namespace corymb
