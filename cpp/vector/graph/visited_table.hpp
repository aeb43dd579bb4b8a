#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "vector/store/keys.hpp"

namespace corymb::vec {

/// The nodes that one graph search has visited, stored both as a mark for each node and as a list in visit
/// order. As in FAISS, each search uses a new mark value, so the marks are cleared only every 255 searches.
class VisitedTable {
 public:
  std::size_t size() const { return size_; }
  /// The visited nodes in visit order, followed by `simd::kPanelSize` readable elements. `mark_visited`
  /// invalidates the result.
  Ids nodes() const { return {nodes_.data(), size_}; }

  /// Empties the table, and sizes it for a graph of `node_count` nodes.
  void clear(std::size_t node_count) {
    if (++mark_ == 0 || marks_.size() < node_count) {
      marks_.assign(std::max(node_count, marks_.size()), 0);
      mark_ = 1;
    }
    size_ = 0;
  }

  /// Marks `candidates` as visited, and returns those that were not visited before.
  Ids mark_visited(Ids candidates) {
    const std::size_t capacity = size_ + candidates.size() + simd::kPanelSize;
    if (nodes_.size() < capacity) nodes_.resize(2 * capacity, 0);
    Id* first = &nodes_[size_];
    const std::size_t count = simd::vector_kernels().filter_unvisited(candidates.data(), candidates.size(),
                                                                      marks_.data(), mark_, first);
    size_ += count;
    return {first, count};
  }

 private:
  Array<Id> nodes_;
  std::size_t size_ = 0;
  Array<std::uint8_t> marks_;
  std::uint8_t mark_ = 0;
};

}  // namespace corymb::vec
