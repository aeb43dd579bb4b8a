#include "vector/search/list_explorer.hpp"

#include <algorithm>
#include <numeric>

namespace corymb::vec {
namespace {

/// The minimum numbers of nodes that are sampled to enter the top layer, and to enter layer 1.
constexpr std::size_t kTopLayerSampleSize = 16;
constexpr std::size_t kInitialSampleSize = 32;
/// A list is explored only if its squared centroid distance is within this ratio of the nearest one. The
/// ratio grows with each step.
constexpr float kInitialDistanceRatio = 1.15F;
constexpr float kDistanceRatioPerStep = 0.025F;

}  // namespace

ListExplorer::ListExplorer(const SegmentQuery& search, BeamSearch& beam_search, Buffers& buffers)
    : search_(search),
      layers_(search.index.graph->layers()),
      list_count_(search.index.nodes.list_count()),
      beam_search_(beam_search),
      samples_(buffers.samples),
      node_buffer_(buffers.nodes) {
  samples_.clear();
}

void ListExplorer::descend_layers() {
  if (const std::size_t top_level = layers_.size() - 1; top_level > 1) {
    for (std::size_t rank = 0; beam_search_.visited_count() < kTopLayerSampleSize && rank < list_count_;
         ++rank)
      visit_layer_nodes(search_.prepared.get_nearest_list(rank), top_level);
    for (std::size_t level = top_level; level > 1; --level) beam_search_.search_upper_layer(layers_[level]);
  }
  initial_begin_ = static_cast<Id>(beam_search_.visited_count());
  while (beam_search_.visited_count() < initial_begin_ + kInitialSampleSize && next_rank_ < list_count_)
    sample_list(search_.prepared.get_nearest_list(next_rank_++));
  initial_end_ = static_cast<Id>(beam_search_.visited_count());
  if (layers_.size() > 1) beam_search_.search_upper_layer(layers_[1]);
}

void ListExplorer::explore_next_list(std::size_t step) {
  const float max_distance =
      get_centroid_distance(0) * (kInitialDistanceRatio + kDistanceRatioPerStep * static_cast<float>(step));
  skip_explored_samples();
  if (next_sample_ < samples_.size() && get_unexplored_distance() <= max_distance) {
    beam_search_.select_nearest_in_range(layers_.front(), samples_[next_sample_].begin,
                                         samples_[next_sample_].end);
    ++next_sample_;
    skip_explored_samples();
  }
  // The next step scores this sample.
  while (next_sample_ == samples_.size() && next_rank_ < list_count_ &&
         get_centroid_distance(next_rank_) <= max_distance) {
    const Id list = search_.prepared.get_nearest_list(next_rank_++);
    if (!is_explored(list)) sample_list(list);
  }
}

float ListExplorer::get_centroid_distance(std::size_t rank) const {
  return search_.prepared
      .centroid_distances()[search_.prepared.get_nearest_list(std::min(rank, list_count_ - 1))];
}

float ListExplorer::get_unexplored_distance() const {
  if (next_sample_ == samples_.size()) return get_centroid_distance(next_rank_);
  return search_.prepared.centroid_distances()[samples_[next_sample_].list];
}

float ListExplorer::compute_mean_sample_distance() const {
  const float* distances = beam_search_.get_scored_nodes().distances;
  return std::reduce(distances + initial_begin_, distances + initial_end_) /
         static_cast<float>(initial_end_ - initial_begin_);
}

/// Visits the nodes of `list` that are in layer `level`, or would be if the graph had that layer.
void ListExplorer::visit_layer_nodes(Id list, std::size_t level) {
  const Id stride = Id{1} << (level * Graph::kLevelShift);
  const Id end = search_.index.nodes.get_list_start(list + 1);
  node_buffer_.clear();
  for (Id node = (search_.index.nodes.get_list_start(list) + stride - 1) & ~(stride - 1); node < end;
       node += stride)
    node_buffer_.push_back(node);
  beam_search_.add_entry_points(node_buffer_);
}

void ListExplorer::sample_list(Id list) {
  const auto begin = static_cast<Id>(beam_search_.visited_count());
  visit_layer_nodes(list, 1);
  // A short list may have no node in layer 1. Its first node represents it.
  const Id first_node = search_.index.nodes.get_list_start(list);
  if (node_buffer_.empty() && first_node < search_.index.nodes.get_list_start(list + 1))
    beam_search_.add_entry_points({&first_node, 1});
  if (beam_search_.visited_count() > begin)
    samples_.push_back({list, begin, static_cast<Id>(beam_search_.visited_count())});
}

bool ListExplorer::is_explored(Id list) const {
  return beam_search_.has_selected_any(search_.index.nodes.get_list_start(list),
                                       search_.index.nodes.get_list_start(list + 1));
}

void ListExplorer::skip_explored_samples() {
  while (next_sample_ < samples_.size() && is_explored(samples_[next_sample_].list)) ++next_sample_;
}

}  // namespace corymb::vec
