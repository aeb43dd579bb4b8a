#include "vector/search/segment_plan.hpp"

#include <algorithm>
#include <cmath>

#include "vector/search/exact_scan.hpp"
#include "vector/search/graph_search.hpp"

namespace corymb::vec {
namespace {

/// If at most 2k plus this many rows match, exact scoring is faster than using an index.
constexpr std::size_t kExactScanMargin = 48;
/// A k-d tree tests the filter on about this many rows per hit that an unfiltered search returns.
constexpr double kTreeRowsPerHit = 4;
/// Up to this many nodes, plus `kFullScanNodesPerList` for each list, scanning them all is faster than
/// ranking the lists.
constexpr double kMaxFullScanNodes = 600;
constexpr double kFullScanNodesPerList = 2;
/// The cost of finding one allowed node, in units of one scanned code.
constexpr double kFilterCost = 1;
/// A segment may miss its share of the allowed misses, but at least this share.
constexpr float kMinRowFraction = 0.1F;
/// With `min_score`, a segment without hits stops when the probability of a hit is this fraction of the miss
/// rate.
constexpr float kMinRangeHitCount = 0.5F;
/// `min_score` often leaves only one or two hits, which the stopping rules predict less well than a full top
/// k.
constexpr double kRangeMissRateFactor = 0.3;
/// A search that is likely to probe collects at least this many hits, because its stopping rule learns little
/// from one.
constexpr std::size_t kMinProbeK = 10;
/// A graph search gives up at this fraction of the cost of scanning every allowed node.
constexpr double kMaxGraphCostFraction = 0.7;
/// The probe that follows starts with this fraction of that cost.
constexpr float kFallbackProbeFraction = 0.4F;
constexpr double kMinMissRate = 1e-9;

}  // namespace

void SegmentPlan::initialize(const Segment& segment, const DocSet* allowed, std::size_t match_count,
                             std::size_t total_row_count, const NearOptions& options, std::size_t k) {
  const VectorStore& store = segment.store;
  const double selectivity = static_cast<double>(match_count) / static_cast<double>(store.size());
  const float row_fraction = static_cast<float>(store.size()) / static_cast<float>(total_row_count);
  request_ = {.store = &store,
              .k = std::min(k, match_count),
              .allowed = match_count == store.size() ? nullptr : allowed,
              .selectivity = static_cast<float>(selectivity),
              .min_hit_count = options.min_score
                                   ? kMinRangeHitCount
                                   : static_cast<float>(k) * std::max(row_fraction, kMinRowFraction)};
  const bool requires_exact = options.exact || (options.ef == 0 && options.recall >= 1);
  if (requires_exact || match_count <= 2 * request_.k + kExactScanMargin) return;
  // With `min_score`, k is often far above the number of hits.
  const double expected_hit_count = options.min_score ? 1 : static_cast<double>(request_.k);
  if (kTreeRowsPerHit * (expected_hit_count + 10) / selectivity < static_cast<double>(match_count))
    tree_ = segment.tree;
  const AnnIndex* index = segment.index;
  // Preparing a query reads the whole quantizer, and the segment with most of the rows bears that cost. It
  // uses an exact scan if its matching rows are smaller than the quantizer.
  if (index == nullptr ||
      (row_fraction > 0.5F && match_count * store.row_bytes() <= index->quantizer.byte_size()))
    return;
  index_ = index;
  tree_ = nullptr;

  double miss_rate = 1 - double{options.recall};
  if (options.ef > 0) {
    const bool counts_lists = segment.method == Method::kIvf;
    (counts_lists ? probed_list_count_ : beam_width_) =
        std::min(counts_lists ? options.ef : std::max(options.ef, request_.k), store.size());
    // An explicit `ef` implies a miss rate, so that a large `ef` also deepens reranking and probing.
    miss_rate = std::min(
        0.05, (counts_lists ? 1 : static_cast<double>(request_.k) / 2) / static_cast<double>(options.ef));
  }
  if (options.min_score && options.ef == 0) miss_rate *= kRangeMissRateFactor;
  request_.log_miss_rate = std::log2(static_cast<float>(std::clamp(miss_rate, kMinMissRate, 0.5)));

  if (row_fraction > 0.5F && (!index->graph || request_.allowed != nullptr))
    request_.k = std::max(request_.k, kMinProbeK);

  if (!index->graph) return;
  // The limit does not depend on the requested recall, so a higher recall cannot turn a scan into a graph
  // search.
  const double scan_cost = selectivity * static_cast<double>(index->nodes.size()) *
                           (request_.allowed == nullptr ? 1 : 1 + kFilterCost);
  const auto max_cost = static_cast<float>(kMaxGraphCostFraction * scan_cost);
  if (predict_graph_search_cost(static_cast<float>(std::max(expected_hit_count, 10.0) / selectivity)) <
      max_cost)
    max_graph_cost_ = max_cost;
}

void SegmentPlan::search_exact(std::span<const ExactQuery> queries,
                               std::span<TopKCollector> collectors) const {
  if (tree_ == nullptr) return scan_exact(*request_.store, get_allowed_rows(), queries, collectors);
  for (std::size_t i = 0; i < queries.size(); ++i) tree_->search(request_, queries[i], collectors[i]);
}

void SegmentPlan::search(const ExactQuery& query, PreparedQuery& prepared, TopKCollector& collector) const {
  if (!prepared.is_usable()) return search_exact({&query, 1}, {&collector, 1});
  const SegmentQuery search{request_, *index_, query, prepared, collector};
  Reranker reranker(search);
  if (max_graph_cost_ > 0) {
    if (search_graph(search, beam_width_, max_graph_cost_, reranker)) return;
    reranker.skip_scored_nodes();
  }
  scan_lists(search, reranker);
}

void SegmentPlan::scan_lists(const SegmentQuery& search, Reranker& reranker) const {
  const NodeMap& nodes = index_->nodes;
  const AllowedNodes* allowed_nodes =
      request_.selectivity > AllowedNodes::kMaxSelectivity
          ? nullptr
          : &allowed_nodes_.get([&] { return AllowedNodes(nodes, get_allowed_rows()); });
  ListProbe probe(search, allowed_nodes, reranker);
  if (probed_list_count_ > 0) {
    // A filter does not reduce the number of scanned nodes.
    const std::size_t node_count =
        request_.allowed == nullptr ? 0 : probed_list_count_ * nodes.size() / nodes.list_count();
    return probe.scan_nearest_lists(probed_list_count_, std::max(node_count, 2 * request_.k));
  }
  const double node_count = request_.selectivity * static_cast<double>(nodes.size());
  if (node_count <= kMaxFullScanNodes + kFullScanNodesPerList * static_cast<double>(nodes.list_count()))
    return probe.scan_all_lists();
  // A query on which a graph search gave up needs a long probe.
  probe.scan_until_converged(kFallbackProbeFraction * max_graph_cost_);
}

Ids SegmentPlan::get_allowed_rows() const {
  return allowed_rows_.get([&] {
    const VectorStore& store = *request_.store;
    return request_.allowed == nullptr ? make_id_range(store.size()) : store.find_rows(*request_.allowed);
  });
}

}  // namespace corymb::vec
