#pragma once

#include <cstddef>

// Size limits of queries and filters. They are enforced at construction (see query_validation.hpp), which
// bounds the recursion depth and the copy cost of all later processing.

namespace corymb {

inline constexpr std::size_t kMaxFilterDepth = 128;
inline constexpr std::size_t kMaxFilterConditions = 10000;
inline constexpr std::size_t kMaxHybridDepth = 4;
/// Includes the subqueries of nested Hybrids.
inline constexpr std::size_t kMaxHybridSubqueries = 256;
inline constexpr double kMaxQueryWeight = 1e9;
/// The most words in a query that is expensive per word. A Match with more words is not rewritten.
inline constexpr std::size_t kMaxExpandedTokens = 1024;

}  // namespace corymb
