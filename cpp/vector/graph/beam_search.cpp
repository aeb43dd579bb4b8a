#include "vector/graph/beam_search.hpp"

#include <algorithm>
#include <utility>

namespace corymb::vec {

void BeamSearch::reset(const Graph& graph, const DistanceComputer& distance_computer) {
  distance_computer_ = &distance_computer;
  visited_.clear(graph.size());
  unselected_.clear();
  selected_keys_.clear();
  all_selected_nodes_.clear();
  scored_count_ = beam_size_ = 0;
  selected_nodes_ = {};
}

void BeamSearch::add_entry_points(Ids nodes) { distance_computer_->prefetch(visited_.mark_visited(nodes)); }

ScoredNodes BeamSearch::score_pending_nodes() {
  if (errors_.size() < visited_.size() + DistanceComputer::kPadding) {
    distances_.resize(2 * visited_.size() + DistanceComputer::kPadding);
    errors_.resize(distances_.size());
  }
  distance_computer_->compute_distances(visited_.nodes().subspan(scored_count_), &distances_[scored_count_],
                                        &errors_[scored_count_]);
  scored_count_ = visited_.size();
  return get_scored_nodes();
}

void BeamSearch::search_upper_layer(const Graph::Layer& layer) {
  Key nearest = INT64_MAX;
  for (Id begin = 0; begin < visited_.size();) {
    const auto end = static_cast<Id>(score_pending_nodes().nodes.size());
    const Key candidate = find_nearest(std::exchange(begin, end), end);
    if (candidate >= nearest) return;
    nearest = candidate;
    add_entry_points(layer.get_neighbors(visited_.nodes()[get_key_id(nearest)]));
  }
}

bool BeamSearch::run_step(const Graph::Layer& layer, std::size_t expansion_count) {
  score_pending_nodes();
  for (const Id node : selected_nodes_) {
    const bool should_prefetch = pending_count() < simd::kCodePrefetchDistance;
    const Ids unvisited = visited_.mark_visited(layer.get_neighbors(node));
    if (should_prefetch) distance_computer_->prefetch(unvisited);
  }
  unselected_.push(std::span(distances_).first(scored_count_).subspan(unselected_.pushed_count()));
  select_nodes(layer, expansion_count);
  return pending_count() > 0 || !selected_nodes_.empty();
}

bool BeamSearch::has_selected_any(Id begin, Id end) const {
  Id count = 0;
  for (const Id node : all_selected_nodes_) count += node - begin < end - begin ? 1 : 0;
  return count > 0;
}

void BeamSearch::select_nearest_in_range(const Graph::Layer& layer, Id begin, Id end) {
  const Id node = visited_.nodes()[get_key_id(find_nearest(begin, end))];
  layer.prefetch(node);
  all_selected_nodes_.push_back(node);
  selection_buffer_[selected_nodes_.size()] = node;
  selected_nodes_ = {selection_buffer_, selected_nodes_.size() + 1};
}

Key BeamSearch::find_nearest(Id begin, Id end) const {
  Key nearest = INT64_MAX;
  for (Id index = begin; index < end; ++index)
    nearest = std::min(nearest, make_key(distances_[index], index));
  return nearest;
}

void BeamSearch::select_nodes(const Graph::Layer& layer, std::size_t count) {
  selected_nodes_ = unselected_.pop({selection_buffer_, count});
  for (const Id index : selected_nodes_) layer.prefetch(visited_.nodes()[index]);
  for (Id& selected : selected_nodes_) {
    const Key key = make_key(distances_[selected], selected);
    selected = visited_.nodes()[selected];
    all_selected_nodes_.push_back(selected);
    // Only the few nodes that were selected on the way from the entry points are farther than a new one.
    std::size_t position = selected_keys_.size();
    selected_keys_.push_back(key);
    for (; position > 0 && selected_keys_[position - 1] > key; --position)
      selected_keys_[position] = selected_keys_[position - 1];
    selected_keys_[position] = key;
    beam_size_ = position + 1;
  }
}

}  // namespace corymb::vec
