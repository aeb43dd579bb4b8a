#include "vector/graph/knn_candidates.hpp"

#include <cmath>
#include <vector>

namespace corymb::vec {
namespace {

/// The bounds on the number of subclusters that each node probes to find `kReferenceNeighborCount` neighbors.
constexpr std::size_t kMaxProbes = 32;
constexpr std::size_t kMinProbes = 12;
/// In a large segment, a node's neighbors are spread over more subclusters. The upper bound then grows to one
/// in this many subclusters, up to twice `kMaxProbes`.
constexpr std::size_t kSubclustersPerProbe = 56;
constexpr double kReferenceNeighborCount = 160;
/// If the subclusters are smaller than this on average, as in upper layers, a node probes proportionally
/// more.
constexpr double kMinSubclusterSize = 48;
/// A node chooses its probes among the `kProbeCandidateCount` subclusters that are nearest to the node's own
/// subcluster.
constexpr std::size_t kProbeCandidateCount = 1024;
/// Nodes are processed in blocks of about this size. All probes of one subcluster from one block form a
/// single matrix multiplication.
constexpr std::size_t kNodesPerBlock = 1024;

std::size_t choose_probe_count(std::size_t node_count, std::size_t subcluster_count,
                               std::size_t neighbor_count) {
  const double mean_size = static_cast<double>(node_count) / static_cast<double>(subcluster_count);
  const std::size_t max_probes =
      std::clamp(subcluster_count / kSubclustersPerProbe, kMaxProbes, 2 * kMaxProbes);
  const double probe_count = static_cast<double>(std::clamp(subcluster_count / 8, kMinProbes, max_probes)) *
                             std::sqrt(static_cast<double>(neighbor_count) / kReferenceNeighborCount) *
                             std::max(1.0, kMinSubclusterSize / mean_size);
  return std::min({static_cast<std::size_t>(std::ceil(probe_count)), subcluster_count, kProbeCandidateCount});
}

class KnnCandidateBuilder {
 public:
  KnnCandidateBuilder(const Points& nodes, const Subclusters& subclusters, std::size_t neighbor_count,
                      ExecutionContext& context)
      : nodes_(nodes),
        subclusters_(subclusters),
        neighbor_count_(neighbor_count),
        probe_count_(choose_probe_count(nodes.size(), subclusters.size(), neighbor_count)),
        ids_(make_id_range(nodes.size())),
        centroids_(subclusters.centroids),
        member_panels_(subclusters.size()) {
    context.for_each(subclusters.size(), [&](std::size_t subcluster, std::size_t) {
      member_panels_[subcluster] = Panels(nodes, get_members(subcluster));
    });
  }

  /// Finds the neighbors of the nodes in the subclusters [`first`, `last`).
  void process_block(Id first, Id last, std::size_t worker, const NeighborSink& sink) const {
    const Id first_node = subclusters_.starts[first];
    // Each reservoir has one extra slot, because a node also finds itself.
    std::vector<ReservoirTopN> nearest(subclusters_.starts[last] - first_node);
    for (ReservoirTopN& reservoir : nearest) reservoir.reset(neighbor_count_ + 1);

    Array<Id> probed_subclusters;
    for (Id subcluster = first; subcluster < last; ++subcluster)
      choose_probes(subcluster, probed_subclusters);
    const Groups probes_by_subcluster(probed_subclusters, subclusters_.size());
    Array<Id> probing_nodes;
    Array<float> scratch;
    for (const Key key : sort_by_probe_count(probes_by_subcluster)) {
      const Id subcluster = get_key_id(key);
      probing_nodes.clear();
      for (const Id probe : probes_by_subcluster[subcluster])
        probing_nodes.push_back(first_node + probe / static_cast<Id>(probe_count_));
      member_panels_[subcluster].for_each_distance_row(
          nodes_, probing_nodes, scratch, [&](std::size_t i, const float* distances) {
            nearest[probing_nodes[i] - first_node].collect(distances, get_members(subcluster));
          });
    }
    for (Id i = 0; i < nearest.size(); ++i) {
      const std::span<Key> neighbors = nearest[i].sort_results();
      const auto removed = std::ranges::remove(neighbors, first_node + i, get_key_id);
      sink(first_node + i, neighbors.first(neighbors.size() - removed.size()), worker);
    }
  }

 private:
  Ids get_members(std::size_t subcluster) const {
    return Ids(ids_).subspan(subclusters_.starts[subcluster],
                             subclusters_.starts[subcluster + 1] - subclusters_.starts[subcluster]);
  }

  /// For each node of `subcluster`, appends its `probe_count_` nearest subclusters to `probed_subclusters`.
  void choose_probes(Id subcluster, Array<Id>& probed_subclusters) const {
    ReservoirTopN reservoir;
    Array<float> scratch;
    reservoir.reset(kProbeCandidateCount);
    centroids_.for_each_distance_row(subclusters_.centroids, {&subcluster, 1}, scratch,
                                     [&](std::size_t, const float* distances) {
                                       reservoir.collect(distances, Ids(ids_).first(subclusters_.size()));
                                     });
    const Array<Id> nearby_subclusters = get_key_ids(reservoir.sort_results());
    Panels(subclusters_.centroids, nearby_subclusters)
        .for_each_distance_row(
            nodes_, get_members(subcluster), scratch, [&](std::size_t, const float* distances) {
              reservoir.reset(probe_count_);
              reservoir.collect(distances, nearby_subclusters);
              for (const Key key : reservoir.sort_results()) probed_subclusters.push_back(get_key_id(key));
              // An outlier can pull a centroid far from the other members.
              if (std::ranges::count(Ids(probed_subclusters).last(probe_count_), subcluster) == 0)
                probed_subclusters.back() = subcluster;
            });
  }

  /// Returns the probed subclusters in descending order of probe count. The most probed subclusters are the
  /// nearest to the block's nodes, so scanning them first tightens the reservoirs' thresholds early.
  static Array<Key> sort_by_probe_count(const Groups& probes_by_subcluster) {
    Array<Key> keys;
    for (Id subcluster = 0; subcluster < probes_by_subcluster.size(); ++subcluster) {
      if (!probes_by_subcluster[subcluster].empty())
        keys.push_back(make_key(-static_cast<float>(probes_by_subcluster[subcluster].size()), subcluster));
    }
    sort_keys(keys);
    return keys;
  }

  const Points& nodes_;
  const Subclusters& subclusters_;
  std::size_t neighbor_count_;
  std::size_t probe_count_;
  Array<Id> ids_;
  Panels centroids_;
  std::vector<Panels> member_panels_;
};

}  // namespace

void build_knn_candidates(const Points& nodes, const Subclusters& subclusters, std::size_t neighbor_count,
                          ExecutionContext& context, const NeighborSink& sink) {
  const KnnCandidateBuilder builder(nodes, subclusters, neighbor_count, context);
  Array<Id> block_starts(1, 0);
  for (Id subcluster = 1; subcluster <= subclusters.size(); ++subcluster) {
    if (subcluster == subclusters.size() ||
        subclusters.starts[subcluster] - subclusters.starts[block_starts.back()] >= kNodesPerBlock)
      block_starts.push_back(subcluster);
  }
  context.for_each(block_starts.size() - 1, [&](std::size_t block, std::size_t worker) {
    builder.process_block(block_starts[block], block_starts[block + 1], worker, sink);
  });
}

}  // namespace corymb::vec
