#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "document/id.hpp"
#include "index/snapshot.hpp"
#include "memory/arena.hpp"

namespace corymb {

/// Buffers and validates the rows of one new segment.
///
/// To add a row, call any `add_` methods and then `end_row`. Invalid input throws TypeError or ValueError,
/// after which `field()` names the offending field and the batch must be discarded.
class Batch {
 public:
  explicit Batch(const Snapshot& base);

  const Schema& schema() const { return *schema_; }
  std::size_t size() const { return ids.size(); }
  /// Returns whether the rows occupy about `max_bytes` of memory, or fill a segment.
  bool is_full(std::size_t max_bytes) const { return byte_count_ >= max_bytes || size() == kMaxSegmentDocs; }
  /// Returns the name of the field that most recently received a value.
  std::string_view field() const { return current_field_name_; }

  /// Copies and stores the dict `encoded`, and adds the value of each declared field that it contains.
  void add_document(std::string_view encoded);
  /// Borrows `text`. The fields of a text group must be added in schema order.
  void add_text(const Field& field, std::string_view text);
  /// Like `add_text`, for one term that is indexed without analysis.
  void add_term(const Field& field, std::string_view term);
  void add_vector(const Field& field, std::span<const float> values);
  void end_row(const Id& id);

  /// Preallocates memory in `field` for `vector_count` vectors in total.
  void reserve_vectors(const Field& field, std::size_t vector_count, std::size_t dimension);

  FieldWriter& get_writer(std::size_t slot_index) { return *writers_[slot_index]; }

  Array<Id> ids;
  /// The sequence number of each row, or empty if the index assigns them. The numbers are ascending, and
  /// exceed every sequence number in the index.
  Array<std::int64_t> sequences_by_row;
  std::vector<std::string_view> documents;
  /// A copy of `Snapshot::dimensions`, updated with the dimension of each vector added to the batch.
  std::vector<std::uint64_t> dimensions;

 private:
  /// Records `field` for error messages, and returns its writer.
  FieldWriter& begin_field(const Field& field);

  std::shared_ptr<const Schema> schema_;
  /// One writer for each entry of `Schema::slots`.
  std::vector<std::unique_ptr<FieldWriter>> writers_;
  Arena arena_;
  std::size_t byte_count_ = 0;
  std::string_view current_field_name_;
};

}  // namespace corymb
