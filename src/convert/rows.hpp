#pragma once

#include <optional>

#include "convert/values.hpp"
#include "index/batch.hpp"

namespace corymb::python {

/// Converts Python rows and adds them to batches. An error message names the row, its id and the field.
class RowReader {
 public:
  /// Reads documents. If `rows.iter_column_slices()` exists and does not return None, it must yield dicts of
  /// columns, as `corymb._ingest.rows.Table` does. Otherwise `rows` must yield dicts. Nothing is read before
  /// the first `fill_batch`. `max_batch_bytes` limits the memory of each batch.
  RowReader(const py::iterable& rows, std::size_t max_batch_bytes);
  /// Reads each row as the value of the schema's only field. The row ids are `ids` if it is set, and
  /// otherwise consecutive integers from `first_id`.
  RowReader(const py::iterable& rows, std::size_t max_batch_bytes, std::int64_t first_id,
            std::optional<Ints> ids);

  /// Declares that the rows are a subset of a larger write, such as one shard's part. `row_numbers` has the
  /// index of each row in that write, and `first_sequence` is the sequence number of that write's row 0.
  void set_row_numbers(std::vector<std::int64_t> row_numbers, std::int64_t first_sequence) {
    row_numbers_ = std::move(row_numbers);
    first_sequence_ = first_sequence;
  }

  /// Declares that each row is a list of terms for the schema's only field, which are not analyzed.
  void expect_token_lists() { has_token_lists_ = true; }

  /// Adds rows to `batch` until it is full or the input is exhausted. The batch may borrow strings from the
  /// rows, which stay valid until the next call.
  void fill_batch(Batch& batch);

  bool is_exhausted() const { return exhausted_; }
  std::size_t rows_read() const { return row_index_; }

 private:
  /// One column of the slice being read.
  struct Column {
    py::object name;
    /// A list with one value per row. It is unused if `matrix` is set.
    py::object values;
    /// For a vector field: a 2-D array with one vector per row.
    std::optional<Floats> matrix;
  };

  void start_iteration();
  /// Returns a null object when the iterator is exhausted.
  py::object read_next_item();
  // The next three functions return false when the input is exhausted.
  bool add_row(Batch& batch);
  bool add_table_row(Batch& batch);
  bool read_next_slice(const Schema& schema);

  /// `add_entries` calls `add_entry` for each of the document's keys.
  template <class AddEntries>
  void add_document(py::handle id, Batch& batch, AddEntries add_entries);
  void add_entry(py::handle key, py::handle value, Batch& batch);
  void add_dict(py::handle row, Batch& batch);
  void add_value(py::handle value, Batch& batch);
  void add_vector(const Field& field, std::span<const float> values, Batch& batch) const;
  /// Returns the UTF-8 bytes of `text`, and keeps them alive until the next `fill_batch`.
  std::string_view borrow_text(py::handle text);
  std::string format_row_location(const Batch& batch) const;

  py::iterable source_;
  bool is_columnar_ = false;
  bool has_token_lists_ = false;
  /// Null until the first `fill_batch`.
  py::iterator rows_;
  std::size_t expected_row_count_;
  std::size_t max_batch_bytes_;
  std::optional<std::int64_t> first_id_;
  std::optional<Ints> ids_;
  std::vector<std::int64_t> row_numbers_;
  std::int64_t first_sequence_ = 0;
  bool exhausted_ = false;
  std::size_t row_index_ = 0;

  std::vector<Column> columns_;
  std::size_t slice_row_count_ = 0;
  std::size_t slice_row_index_ = 0;
  /// The slice's ids, or null if it has no such column.
  py::object slice_ids_;

  py::object id_field_;
  /// Whether `normalize_id` replaced the id of the current row by another object.
  bool id_is_converted_ = false;
  ValueWriter encoded_;
  std::vector<py::object> borrowed_texts_;
  // The current id and key, for error messages.
  py::object id_;
  py::object key_;
};

}  // namespace corymb::python
