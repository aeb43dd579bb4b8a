#include "vector/search/graph_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vector/search/list_explorer.hpp"

namespace corymb::vec {
namespace {

/// A search for fewer neighbors runs as it would for this k, because fewer are too small a sample for the
/// stopping rule.
constexpr std::size_t kMinEffectiveK = 10;
constexpr float kCostPerVisitedNode = 3.3F;
/// The first step expands this many nodes. The count then grows by one per step, because most early
/// candidates are soon displaced.
constexpr std::size_t kInitialExpansions = 2;
/// A later step expands one node per `kBeamNodesPerExpansion` nodes of the beam, but at least
/// `kMinExpansions`. More expansions overlap more memory accesses, but waste more distance computations.
constexpr std::size_t kBeamNodesPerExpansion = 8;
constexpr std::size_t kMinExpansions = 5;
/// Most nodes that the first steps select will be reranked, so their fine codes are prefetched during the
/// search.
constexpr std::size_t kPrefetchSteps = 10;
/// A check takes time proportional to the beam size, so it is repeated only when the number of expanded nodes
/// has grown by this percentage.
constexpr std::size_t kCheckIntervalPercent = 10;
/// Halving the miss rate takes about 2^`kCostExponent` times the cost.
constexpr float kCostExponent = 0.3F;
/// A search gives up if reaching this miss rate, 0.05, is predicted to exceed the cost limit.
constexpr float kReferenceLogMissRate = -4.32F;
/// The list at this rank, counting from 0, represents the clusters other than the query's own.
constexpr std::size_t kDistantListRank = 12;

/// The stopping rule is less reliable on graphs of a lower degree.
constexpr std::size_t kMinReliableDegree = 32;
/// If the error of the estimates exceeds `kMaxRelativeError` times the k-th distance, their order says
/// little. The beam must then extend `kMinGapErrors` errors beyond that distance.
constexpr float kMaxRelativeError = 0.5F;
constexpr float kMinGapErrors = 6;

/// Returns the factor by which a search that decides when to stop multiplies k, to compensate for a sparse
/// graph.
std::size_t compute_depth_factor(const Graph& graph, std::size_t ef) {
  const std::size_t degree = graph.layers().front().degree();
  return ef > 0 ? 1 : round_up(kMinReliableDegree * kMinReliableDegree, degree * degree) / (degree * degree);
}

struct GraphSearchBuffers {
  BeamSearch beam_search;
  ListExplorer::Buffers explorer;
};

class GraphSearch {
 public:
  GraphSearch(const SegmentQuery& search, std::size_t ef, GraphSearchBuffers& buffers)
      : search_(search),
        beam_search_(buffers.beam_search),
        explorer_(search, beam_search_, buffers.explorer),
        threshold_(search.get_threshold()),
        min_k_(kMinEffectiveK * compute_depth_factor(*search.index.graph, ef)),
        k_(std::max(search.request.k * min_k_ / kMinEffectiveK, min_k_)),
        effective_k_(threshold_ < kInfinity ? min_k_ : k_) {}

  /// Returns false if the search gave up.
  bool run(std::size_t ef, float max_cost) {
    const Graph& graph = *search_.index.graph;
    beam_search_.reset(graph, search_.distance_computer);
    explorer_.descend_layers();
    if (search_.index.tree)
      beam_search_.add_entry_points(search_.index.tree->find_entry_points(search_.distance_computer));
    // Every node is reachable from node 0.
    constexpr Id kRoot = 0;
    beam_search_.add_entry_points({&kRoot, 1});

    std::size_t next_check = 0;
    for (std::size_t step = 0;; ++step) {
      const std::size_t expansion_count = std::clamp(beam_search_.get_beam().size() / kBeamNodesPerExpansion,
                                                     kMinExpansions, BeamSearch::kMaxExpansions);
      if (!beam_search_.run_step(graph.layers().front(),
                                 std::min(kInitialExpansions + step, expansion_count)))
        return true;
      if (step < kPrefetchSteps) prefetch_fine_codes();
      explorer_.explore_next_list(step);
      const float cost = kCostPerVisitedNode * static_cast<float>(beam_search_.visited_count());
      if (cost > max_cost) return false;
      const std::size_t beam_size = beam_search_.get_beam().size();
      if (beam_search_.selected_count() < next_check || beam_size < kMinEffectiveK) continue;
      const std::size_t later_check = beam_search_.selected_count() * (100 + kCheckIntervalPercent) / 100;
      if (search_.request.allowed != nullptr || threshold_ < kInfinity) {
        update_effective_k();
        next_check = later_check;
      }
      if (predict_graph_search_cost(static_cast<float>(effective_k_)) > max_cost && ef == 0) return false;
      if (beam_size < effective_k_) continue;
      if (ef > 0) {
        if (beam_size * k_ >= ef * effective_k_) return true;
        continue;
      }
      next_check = later_check;
      if (search_.request.observer != nullptr) {
        if (notify_observer()) return true;
        continue;
      }
      if (is_beam_within_error()) continue;
      const float log_miss_rate = kGraphMissRateModel.predict_log_miss_rate(compute_features());
      if (log_miss_rate <= search_.index.calibration.get_threshold(search_.request.log_miss_rate))
        return true;
      if (cost * std::exp2(kCostExponent * (log_miss_rate - kReferenceLogMissRate)) > max_cost) return false;
    }
  }

  void rerank(Reranker& reranker) {
    const ScoredNodes scored = beam_search_.score_pending_nodes();
    const std::span<const Key> beam = beam_search_.get_beam();
    const std::size_t rank = threshold_ < kInfinity ? effective_k_ : effective_k_ * search_.request.k / k_;
    if (rank == 0 || rank > beam.size()) return reranker.rerank(scored);
    // The smallest estimates tend to be too low.
    reranker.rerank(scored, get_key_distance(beam[rank - 1]) + scored.errors[get_key_id(beam[rank - 1])] / 2);
  }

 private:
  void prefetch_fine_codes() const {
    const AnnIndex& index = search_.index;
    prefetch_codes(index.quantizer.fine().make_table(index.codes.fine.data()), beam_search_.selected_nodes());
  }

  /// Sets `effective_k_` to the number of nearest nodes, allowed or not, that an unfiltered search would have
  /// to find.
  void update_effective_k() {
    const Ids nodes = beam_search_.visited_nodes();
    std::size_t rank = 0;
    std::size_t allowed_count = 0;
    std::size_t rank_sum = 0;
    for (const Key key : beam_search_.get_beam()) {
      if (get_key_distance(key) > threshold_) {
        effective_k_ = std::max(rank * min_k_ / kMinEffectiveK, min_k_);
        return;
      }
      ++rank;
      if (!search_.request.is_allowed(search_.index.nodes, nodes[get_key_id(key)])) continue;
      rank_sum += rank;
      if (++allowed_count < k_) continue;
      // Distant nodes are missed more often, so allowed nodes that all rank near `rank` need a deeper search.
      effective_k_ = std::max(rank, 2 * rank_sum / k_ - 1);
      return;
    }
    // The beam is too short. Without a threshold, this extrapolates optimistically from the allowed nodes so
    // far.
    effective_k_ = std::max(rank + 1, threshold_ < kInfinity ? 0 : rank * k_ / (allowed_count + 4));
  }

  bool is_beam_within_error() {
    const std::span<const Key> beam = beam_search_.get_beam();
    const float kth_distance = get_key_distance(beam[effective_k_ - 1]);
    const float error = beam_search_.get_scored_nodes().errors[get_key_id(beam[effective_k_ - 1])];
    return error > kMaxRelativeError * kth_distance &&
           get_key_distance(beam.back()) < kth_distance + kMinGapErrors * error;
  }

  SearchFeatures compute_features() {
    const std::span<const Key> beam = beam_search_.get_beam();
    const ScoredNodes scored = beam_search_.get_scored_nodes();
    const float inverse_scored_count = 1 / static_cast<float>(scored.nodes.size());
    // A node's recency is the fraction of the scored nodes that were visited before it. Recent finds suggest
    // that more remain.
    const auto get_recency = [&](Key key) {
      return static_cast<float>(get_key_id(key)) * inverse_scored_count;
    };
    float distance_sum = 0;
    float error_sum = 0;
    float top_recency_sum = 0;
    for (const Key key : beam.first(effective_k_)) {
      distance_sum += get_key_distance(key);
      error_sum += scored.errors[get_key_id(key)];
      top_recency_sum += get_recency(key) * get_recency(key);
    }
    float beam_recency_sum = 0;
    for (const Key key : beam) beam_recency_sum += get_recency(key) * get_recency(key);

    const auto k = static_cast<float>(effective_k_);
    const auto beam_size = static_cast<float>(beam.size());
    const auto visited_count = static_cast<float>(beam_search_.visited_count());
    const float kth_distance = get_key_distance(beam[effective_k_ - 1]);
    // An estimate may be zero or negative.
    const float unit = std::max(kth_distance, error_sum / k + 1e-20F);
    const auto compare_with_kth = [&](float distance) { return std::clamp(distance / unit, 0.25F, 16.0F); };
    return {k,
            static_cast<float>(search_.index.nodes.size()),
            visited_count / k,
            static_cast<float>(beam_search_.selected_count()) / k,
            beam_size / k,
            static_cast<float>(beam_search_.pending_count()) / visited_count + 0.05F,
            top_recency_sum / k + 0.003F,
            beam_recency_sum / beam_size + 0.01F,
            std::clamp((get_key_distance(beam.back()) - kth_distance) / unit, 0.0F, 2.0F) + 0.01F,
            std::clamp((kth_distance - distance_sum / k) / unit, 0.0F, 0.5F) + 0.005F,
            error_sum / k / unit + 0.003F,
            std::min(search_.prepared.discarded_squared_norm() / unit, 0.5F) + 0.03F,
            compare_with_kth(explorer_.get_centroid_distance(0)),
            compare_with_kth(explorer_.get_centroid_distance(kDistantListRank)),
            compare_with_kth(explorer_.get_unexplored_distance()),
            compare_with_kth(explorer_.compute_mean_sample_distance())};
  }

  bool notify_observer() {
    const Ids nodes = beam_search_.visited_nodes();
    return (*search_.request.observer)(compute_features(),
                                       nodes.subspan(std::exchange(observed_count_, nodes.size())));
  }

  const SegmentQuery& search_;
  BeamSearch& beam_search_;
  ListExplorer explorer_;
  /// The distance within which hits must lie, from `min_score` or from earlier segments.
  float threshold_;
  /// `kMinEffectiveK` and the number of allowed nodes to find, each multiplied by the depth factor.
  std::size_t min_k_;
  std::size_t k_;
  std::size_t effective_k_;
  std::size_t observed_count_ = 0;
};

}  // namespace

float predict_graph_search_cost(float k) { return kCostPerVisitedNode * (300 + 15 * k); }

bool search_graph(const SegmentQuery& search, std::size_t ef, float max_cost, Reranker& reranker) {
  thread_local GraphSearchBuffers buffers;
  GraphSearch graph_search(search, ef, buffers);
  const bool is_complete = graph_search.run(ef, max_cost);
  graph_search.rerank(reranker);
  return is_complete && search.get_threshold() < kInfinity;
}

}  // namespace corymb::vec
