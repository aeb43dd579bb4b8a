#include "vector/search/list_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "vector/search/list_ranking.hpp"

namespace corymb::vec {
namespace {

/// Each batch has `kMinBatchSize` lists or about `kMinBatchNodes` nodes, plus the number of lists probed so
/// far divided by `kBatchSizeDivisor`.
constexpr std::size_t kMinBatchSize = 2;
constexpr float kMinBatchNodes = 128;
constexpr std::size_t kBatchSizeDivisor = 3;
/// The stopping rule needs this many probed lists as a sample.
constexpr std::size_t kMinProbedLists = 4;
/// A few lists are a small sample, so the base-2 logarithm of the predicted miss rate is raised by this
/// margin.
constexpr float kPredictionMargin = 1.25F;

}  // namespace

AllowedNodes::AllowedNodes(const NodeMap& node_map, Ids rows)
    : nodes(node_map.find_nodes(rows)), list_starts(1, 0) {
  for (Id list = 0; list < node_map.list_count(); ++list) {
    Id end = list_starts.back();
    while (end < nodes.size() && nodes[end] < node_map.get_list_start(list + 1)) ++end;
    node_counts.push_back(static_cast<float>(end - list_starts.back()));
    list_starts.push_back(end);
  }
}

struct ListProbe::Buffers {
  static Buffers& get_for_thread() {
    thread_local Buffers buffers;
    return buffers;
  }

  Array<Id> nodes;
  Array<float> distances;
  Array<float> errors;
  Array<std::size_t> list_ends;
  ListRanking::Buffers ranking;
};

ListProbe::ListProbe(const SegmentQuery& search, const AllowedNodes* allowed_nodes, Reranker& reranker)
    : search_(search),
      allowed_nodes_(allowed_nodes),
      reranker_(reranker),
      buffers_(Buffers::get_for_thread()) {
  ensure_scratch_size(buffers_.nodes, search.index.nodes.size() + DistanceComputer::kPadding);
}

void ListProbe::append_list(Id list) {
  Id* const out = &buffers_.nodes[appended_count_];
  if (allowed_nodes_ != nullptr) {
    const Id count = allowed_nodes_->list_starts[list + 1] - allowed_nodes_->list_starts[list];
    std::copy_n(allowed_nodes_->nodes.data() + allowed_nodes_->list_starts[list], count, out);
    appended_count_ += count;
    return;
  }
  const NodeMap& nodes = search_.index.nodes;
  const Id begin = nodes.get_list_start(list);
  const Id end = nodes.get_list_start(list + 1);
  std::size_t count = 0;
  if (search_.request.allowed == nullptr) {
    count = end - begin;
    std::iota(out, out + count, begin);
  } else {
    for (Id node = begin; node < end; ++node) {
      out[count] = node;
      count += search_.request.is_allowed(nodes, node) ? 1 : 0;
    }
  }
  appended_count_ += count;
}

ScoredNodes ListProbe::score_appended_nodes() {
  const Ids nodes(buffers_.nodes.data(), std::exchange(appended_count_, 0));
  float* distances = ensure_scratch_size(buffers_.distances, nodes.size() + DistanceComputer::kPadding);
  float* errors = ensure_scratch_size(buffers_.errors, nodes.size() + DistanceComputer::kPadding);
  search_.distance_computer.prefetch(nodes);
  search_.distance_computer.compute_distances(nodes, distances, errors);
  return {nodes, distances, errors};
}

void ListProbe::scan_all_lists() {
  for (Id list = 0; list < search_.index.nodes.list_count(); ++list) append_list(list);
  reranker_.rerank(score_appended_nodes());
}

void ListProbe::scan_nearest_lists(std::size_t min_list_count, std::size_t min_node_count) {
  for (std::size_t rank = 0;
       rank < search_.index.nodes.list_count() && (rank < min_list_count || appended_count_ < min_node_count);
       ++rank)
    append_list(search_.prepared.get_nearest_list(rank));
  reranker_.rerank(score_appended_nodes());
}

void ListProbe::scan_until_converged(float min_node_count) {
  const SegmentRequest& request = search_.request;
  ListRanking ranking(search_,
                      allowed_nodes_ == nullptr ? std::span<const float>() : allowed_nodes_->node_counts,
                      buffers_.ranking);
  Array<Id> observed_nodes;
  const float lists_per_node = static_cast<float>(search_.index.nodes.list_count()) /
                               (request.selectivity * static_cast<float>(search_.index.nodes.size()));
  for (float batch_nodes = std::max(min_node_count, kMinBatchNodes);; batch_nodes = kMinBatchNodes) {
    const std::size_t min_size =
        std::max(kMinBatchSize, static_cast<std::size_t>(batch_nodes * lists_per_node));
    const std::span<const Key> lists =
        ranking.take_best_lists(min_size + ranking.probed_list_count() / kBatchSizeDivisor);
    if (lists.empty()) return;
    buffers_.list_ends.clear();
    for (const Key key : lists) {
      append_list(get_key_id(key));
      buffers_.list_ends.push_back(appended_count_);
    }
    const ScoredNodes scored = score_appended_nodes();
    for (std::size_t i = 0, begin = 0; i < lists.size(); begin = buffers_.list_ends[i++])
      ranking.add_probed_list(get_key_id(lists[i]),
                              {scored.distances + begin, buffers_.list_ends[i] - begin});
    reranker_.rerank(scored);
    const float threshold = search_.get_threshold();
    ranking.update_threshold(threshold);
    if (request.observer != nullptr)
      observed_nodes.insert(observed_nodes.end(), scored.nodes.begin(), scored.nodes.end());
    if (ranking.probed_list_count() < kMinProbedLists || threshold == kInfinity) continue;

    const float hit_count = std::max(static_cast<float>(search_.collector.size()), 1.0F);
    const SearchFeatures features = ranking.compute_features(hit_count);
    if (request.observer != nullptr) {
      if ((*request.observer)(features, std::exchange(observed_nodes, {}))) return;
      continue;
    }
    const float budget_ratio =
        std::max(static_cast<float>(search_.collector.size()), request.min_hit_count) / hit_count;
    if (kProbeMissRateModel.predict_log_miss_rate(features) + kPredictionMargin <=
        search_.index.calibration.get_threshold(request.get_cautious_log_miss_rate()) +
            std::log2(budget_ratio))
      return;
  }
}

}  // namespace corymb::vec
