#include "vector/store/node_map.hpp"

#include <algorithm>
#include <bit>

#include "vector/store/section_names.hpp"

namespace corymb::vec {

DistinctRows::DistinctRows(const VectorStore& store, ExecutionContext& context) {
  Array<std::uint64_t> hashes(store.size());
  context.for_each_block(store.size(), 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row) hashes[row] = store.hash_row(static_cast<Id>(row));
  });
  // This hash table uses linear probing. Each slot holds the most recent row of one group.
  constexpr Id kEmptySlot = ~Id{0};
  Array<Id> slots(std::bit_ceil(2 * store.size()), kEmptySlot);
  next_duplicates.assign(store.size(), 0);
  for (Id row = 0; row < store.size(); ++row) {
    const auto is_empty_or_equal = [&](Id other) {
      return other == kEmptySlot || (hashes[other] == hashes[row] && store.are_rows_equal(other, row));
    };
    std::size_t slot = hashes[row] & (slots.size() - 1);
    while (!is_empty_or_equal(slots[slot])) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == kEmptySlot) {
      first_rows.push_back(row);
    } else {
      next_duplicates[slots[slot]] = row;
    }
    slots[slot] = row;
  }
  if (first_rows.size() == store.size()) next_duplicates = {};
}

NodeMap::NodeMap(DistinctRows rows, Ids order, Array<Id> list_starts)
    : next_duplicates_(std::move(rows.next_duplicates)), list_starts_(std::move(list_starts)) {
  Array<Id> node_rows(order.size());
  for (std::size_t node = 0; node < order.size(); ++node) {
    const Id row = rows.first_rows[order[node]];
    node_rows[node] = !next_duplicates_.empty() && next_duplicates_[row] != 0 ? row | kHasDuplicates : row;
  }
  rows_ = MaybeOwnedArray(std::move(node_rows));
  Array<Id> row_nodes(std::max(size(), next_duplicates_.size()));
  for (Id node = 0; node < size(); ++node) {
    any_of_rows(node, [&](Id row) {
      row_nodes[row] = node;
      return false;
    });
  }
  row_nodes_ = MaybeOwnedArray(std::move(row_nodes));
}

NodeMap::NodeMap(const SectionReader& in, std::size_t row_count, std::size_t list_count)
    : rows_(in.read_array<Id>(section_names::kNodeToRow)),
      row_nodes_(in.read_array<Id>(section_names::kRowToNode, row_count)),
      next_duplicates_(in.read_array<Id>(section_names::kNextDuplicates, size() < row_count ? row_count : 0)),
      list_starts_(in.read_array<Id>(section_names::kListStarts, list_count + 1)) {
  if (in.needs_validation()) validate(row_count);
}

// Every row must belong to exactly one node. Otherwise a search could return a row twice.
void NodeMap::validate(std::size_t row_count) const {
  const Ids starts = list_starts_.span();
  check_integrity(starts.front() == 0 && starts.back() == size() && std::ranges::is_sorted(starts),
                  "inverted list offsets of a vector field");
  std::size_t visited_row_count = 0;
  for (Id node = 0; node < size(); ++node) {
    check_integrity((rows_[node] & kHasDuplicates) == 0 || !next_duplicates_.empty(),
                    "duplicate rows of a vector node");
    Id min_row = 0;
    any_of_rows(node, [&](Id row) {
      check_integrity(row >= min_row && row < row_count && row_nodes_[row] == node, "rows of a vector node");
      min_row = row + 1;
      ++visited_row_count;
      return false;
    });
  }
  check_integrity(visited_row_count == row_count, "rows of a vector node");
}

void NodeMap::write(const SectionWriter& out) const {
  rows_.write(out, section_names::kNodeToRow);
  row_nodes_.write(out, section_names::kRowToNode);
  next_duplicates_.write(out, section_names::kNextDuplicates);
  list_starts_.write(out, section_names::kListStarts);
}

Array<Id> NodeMap::find_nodes(Ids rows) const {
  DocSet node_set = DocSet::make_empty(size());
  for (const Id row : rows) node_set.insert(row_nodes_[row]);
  return list_member_ids(node_set);
}

}  // namespace corymb::vec
