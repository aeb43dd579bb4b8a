#pragma once

#include <cstddef>

#include "memory/doc_set.hpp"
#include "runtime/execution_context.hpp"
#include "vector/store/vector_store.hpp"

namespace corymb::vec {

/// The rows of a store, grouped by identical value.
struct DistinctRows {
  DistinctRows(const VectorStore& store, ExecutionContext& context);

  /// The first row of each group, in ascending order.
  Array<Id> first_rows;
  /// For each row, the next identical row, or 0 if there is none. Empty if the store has no duplicates.
  Array<Id> next_duplicates;
};

/// Maps between rows and nodes. A node is a distinct vector and represents every row with that value, so
/// duplicates cannot fill a search's candidate queue. The nodes of an inverted list have consecutive IDs,
/// which keeps similar vectors close in memory.
class NodeMap {
 public:
  /// Node `i` represents group `order[i]` of `rows`. `list_starts` holds the first node of each inverted
  /// list, followed by the node count.
  NodeMap(DistinctRows rows, Ids order, Array<Id> list_starts);
  NodeMap(const SectionReader& in, std::size_t row_count, std::size_t list_count);
  void write(const SectionWriter& out) const;

  std::size_t size() const { return rows_.size(); }
  std::size_t list_count() const { return list_starts_.size() - 1; }
  Id get_list_start(Id list) const { return list_starts_[list]; }

  Id get_first_row(Id node) const { return rows_[node] & ~kHasDuplicates; }
  void prefetch(Id node) const { __builtin_prefetch(&rows_[node]); }

  /// Calls `visit(row)` for the rows of `node` in ascending order until a call returns true. Returns whether
  /// any call did.
  template <class Visit>
  bool any_of_rows(Id node, const Visit& visit) const {
    if ((rows_[node] & kHasDuplicates) == 0) return visit(rows_[node]);
    for (Id row = get_first_row(node); !visit(row);) {
      row = next_duplicates_[row];
      if (row == 0) return false;
    }
    return true;
  }

  /// Returns the distinct nodes of `rows` in ascending order.
  Array<Id> find_nodes(Ids rows) const;

 private:
  static constexpr Id kHasDuplicates = Id{1} << 31;

  void validate(std::size_t row_count) const;

  MaybeOwnedArray<Id> rows_;
  MaybeOwnedArray<Id> row_nodes_;
  MaybeOwnedArray<Id> next_duplicates_;
  MaybeOwnedArray<Id> list_starts_;
};

}  // namespace corymb::vec
