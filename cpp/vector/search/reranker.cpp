#include "vector/search/reranker.hpp"

#include <algorithm>
#include <cmath>

namespace corymb::vec {
namespace {

/// Covers the rounding error of distances near 1.
constexpr float kRoundingMargin = 2e-6F;
constexpr std::size_t kRowPrefetchDistance = 4;
/// The z-score is this factor times the square root of -log2(miss rate), which is 2.1 at a miss rate of 0.05.
/// Reranking then uses about a tenth of the allowed misses.
constexpr float kZScoreFactor = 1;
/// The errors of projected codes are measured, in standard errors. The estimate starts from
/// `kPriorErrorCount` errors of this squared size.
constexpr float kPriorSquaredError = 2;
constexpr float kPriorErrorCount = 2;
/// The margin for a projected code is a fraction of the measured error plus a fraction of the query's
/// discarded squared norm. The second term covers neighbors that resemble the query mainly along the
/// discarded axes.
/// These errors have heavy tails, so both terms are proportional to -log2(miss rate), not to its square root.
constexpr float kMeasuredErrorWeight = 0.31F;
constexpr float kDiscardedNormWeight = 0.034F;
/// The selection is repeated if the measured error has grown by more than this factor.
constexpr float kMaxErrorGrowth = 1.1F;

}  // namespace

struct Reranker::Buffers {
  static Buffers& get_for_thread() {
    thread_local Buffers buffers;
    return buffers;
  }

  ReservoirTopN reservoir;
  Array<float> bounds;
  Array<Id> nodes;
  Array<float> corrections;
  Array<float> errors;
  Array<Id> scored_nodes;
};

Reranker::Reranker(const SegmentQuery& search)
    : search_(search),
      buffers_(Buffers::get_for_thread()),
      z_score_(kZScoreFactor * std::sqrt(-search.request.get_cautious_log_miss_rate())) {
  buffers_.scored_nodes.clear();
}

void Reranker::skip_scored_nodes() {
  std::ranges::sort(buffers_.scored_nodes);
  skipped_count_ = buffers_.scored_nodes.size();
}

float Reranker::get_threshold() const {
  const float threshold = search_.get_threshold();
  return threshold + kRoundingMargin * (1 + threshold);
}

float Reranker::get_error_multiple() const {
  if (!search_.index.quantizer.is_projected()) return z_score_;
  return -search_.request.get_cautious_log_miss_rate() * kMeasuredErrorWeight *
         std::max(1.0F, std::sqrt((squared_error_sum_ + kPriorSquaredError * kPriorErrorCount) /
                                  (error_count_ + kPriorErrorCount)));
}

void Reranker::add_error_sample(float error, float standard_error) {
  const float ratio = error / (standard_error + kRoundingMargin);
  squared_error_sum_ += ratio * ratio;
  error_count_ += 1;
}

void Reranker::rerank(ScoredNodes scored, float expected_threshold) {
  for (std::size_t max_count = 3 * search_.request.k + 32;; expected_threshold = kInfinity) {
    const float threshold = std::min(get_threshold(), expected_threshold);
    const float error_multiple = get_error_multiple();
    const std::span<Key> candidates = select_candidates(scored, max_count, threshold);
    if (candidates.empty() && expected_threshold == kInfinity) return;
    const bool is_truncated = candidates.size() == max_count;
    const float max_bound = is_truncated ? get_key_distance(std::ranges::max(candidates)) : threshold;
    if (is_truncated) max_count *= 4;

    for (const Key key : candidates) search_.index.nodes.prefetch(scored.nodes[get_key_id(key)]);
    const std::span<Key> accepted = partition_accepted(candidates, scored);
    if (!search_.index.codes.fine.empty()) refine_bounds(accepted, scored);
    sort_keys(accepted);
    score_exactly(accepted, scored);
    for (const Key key : candidates) scored.distances[get_key_id(key)] = kInfinity;
    if (get_threshold() <= max_bound && get_error_multiple() <= kMaxErrorGrowth * error_multiple) return;
  }
}

/// Returns at most `max_count` keys, each with a lower bound below `threshold` and an index into `scored`.
std::span<Key> Reranker::select_candidates(ScoredNodes scored, std::size_t max_count, float threshold) const {
  const std::size_t count = scored.nodes.size();
  float* bounds = ensure_scratch_size(buffers_.bounds, count + DistanceComputer::kPadding);
  const float error_multiple = get_error_multiple();
  const float margin = -search_.request.get_cautious_log_miss_rate() * kDiscardedNormWeight *
                       search_.prepared.discarded_squared_norm();
  for (std::size_t i = 0; i < count; ++i)
    bounds[i] = scored.distances[i] - error_multiple * scored.errors[i] - margin;
  buffers_.reservoir.reset(std::min(max_count, count + 1), threshold);
  buffers_.reservoir.collect(bounds, get_id_range(count));
  return buffers_.reservoir.get_results();
}

/// Moves the candidates that pass the filter and are not skipped to the front, and returns them.
std::span<Key> Reranker::partition_accepted(std::span<Key> candidates, ScoredNodes scored) const {
  if (search_.request.allowed == nullptr && skipped_count_ == 0) return candidates;
  const Ids skipped_nodes = Ids(buffers_.scored_nodes).first(skipped_count_);
  const auto rejected = std::ranges::partition(candidates, [&](Key key) {
    const Id node = scored.nodes[get_key_id(key)];
    return search_.request.is_allowed(search_.index.nodes, node) &&
           !std::ranges::binary_search(skipped_nodes, node);
  });
  return candidates.first(candidates.size() - rejected.size());
}

/// Replaces the bounds of `candidates` with those from the fine codes.
void Reranker::refine_bounds(std::span<Key> candidates, ScoredNodes scored) {
  const std::size_t count = candidates.size();
  Id* nodes = ensure_scratch_size(buffers_.nodes, count + DistanceComputer::kPadding);
  float* corrections = ensure_scratch_size(buffers_.corrections, count + DistanceComputer::kPadding);
  float* errors = ensure_scratch_size(buffers_.errors, count + DistanceComputer::kPadding);
  float max_distance = 0;
  for (std::size_t i = 0; i < count; ++i) {
    nodes[i] = scored.nodes[get_key_id(candidates[i])];
    max_distance = std::max(max_distance, scored.distances[get_key_id(candidates[i])]);
  }
  std::fill_n(nodes + count, DistanceComputer::kPadding, 0);
  const simd::CodeTable codes = search_.index.quantizer.fine().make_table(search_.index.codes.fine.data());
  prefetch_codes(codes, {nodes, count});
  simd::vector_kernels().estimate_distances(codes,
                                            search_.prepared.fine(std::min(max_distance, get_threshold())),
                                            nodes, count, corrections, errors);
  for (std::size_t i = 0; i < count; ++i) {
    const Id index = get_key_id(candidates[i]);
    add_error_sample(corrections[i], scored.errors[index]);
    candidates[i] = make_key(scored.distances[index] + corrections[i] - z_score_ * errors[i], index);
  }
}

/// Scores the sorted `candidates` until a lower bound exceeds the threshold.
void Reranker::score_exactly(std::span<const Key> candidates, ScoredNodes scored) {
  const NodeMap& nodes = search_.index.nodes;
  const VectorStore& store = *search_.request.store;
  const auto get_node = [&](std::size_t i) { return scored.nodes[get_key_id(candidates[i])]; };
  std::size_t prefetch_count = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const float threshold = get_threshold();
    if (get_key_distance(candidates[i]) > threshold) return;
    for (; prefetch_count < std::min(i + kRowPrefetchDistance, candidates.size()) &&
           get_key_distance(candidates[prefetch_count]) <= threshold;
         ++prefetch_count)
      store.prefetch(nodes.get_first_row(get_node(prefetch_count)));
    const float score = store.score(search_.query, nodes.get_first_row(get_node(i)));
    if (search_.index.codes.fine.empty()) {
      const Id index = get_key_id(candidates[i]);
      add_error_sample(search_.distance_computer.score_to_distance(score) - scored.distances[index],
                       scored.errors[index]);
    }
    buffers_.scored_nodes.push_back(get_node(i));
    search_.request.collect_rows(nodes, get_node(i), score, search_.collector);
  }
}

}  // namespace corymb::vec
