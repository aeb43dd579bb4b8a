#include "convert/rows.hpp"

#include "convert/library_values.hpp"
#include "convert/tokens.hpp"
#include "convert/vector_origin.hpp"

namespace corymb::python {
namespace {

/// After this many rows, `fill_batch` releases the GIL and checks for signals.
constexpr std::size_t kRowsPerSignalCheck = 4096;
constexpr const char* kNothingWritten = ". Nothing was written.";
constexpr py::ssize_t kMaxReprCharacters = 80;

std::string format_repr(py::handle object) {
  const bool is_long =
      PyUnicode_Check(object.ptr()) && PyUnicode_GET_LENGTH(object.ptr()) > kMaxReprCharacters;
  return is_long ? std::string(py::repr(object[py::slice(0, kMaxReprCharacters, 1)])) + "..."
                 : std::string(py::repr(object));
}

py::dict convert_row_to_dict(py::handle row) {
  if (!PyDict_Check(row.ptr()) &&
      !py::isinstance(row, py::module_::import("collections.abc").attr("Mapping"))) {
    throw TypeError("a row must be a dict, got " + get_type_name(row));
  }
  return py::reinterpret_borrow<py::object>(row);
}

const Field* find_vector_field(const Schema& schema, std::string_view name) {
  const Field* field = schema.dimension_count == 0 ? nullptr : schema.find(name);
  return field != nullptr && field->input == FieldInput::kVector ? field : nullptr;
}

py::object get_list_item(const py::object& list, std::size_t index) {
  PyObject* item = PyList_GetItem(list.ptr(), static_cast<Py_ssize_t>(index));
  if (item == nullptr) throw py::error_already_set();
  return py::reinterpret_borrow<py::object>(item);
}

}  // namespace

RowReader::RowReader(const py::iterable& rows, std::size_t max_batch_bytes)
    : source_(rows), expected_row_count_(py::len_hint(rows)), max_batch_bytes_(max_batch_bytes) {}

RowReader::RowReader(const py::iterable& rows, std::size_t max_batch_bytes, std::int64_t first_id,
                     std::optional<Ints> ids)
    : RowReader(rows, max_batch_bytes) {
  first_id_ = first_id;
  ids_ = std::move(ids);
}

void RowReader::start_iteration() {
  const py::object slices = py::hasattr(py::type::handle_of(source_), "iter_column_slices")
                                ? source_.attr("iter_column_slices")()
                                : py::none();
  is_columnar_ = !slices.is_none();
  rows_ = is_columnar_ ? py::iter(slices) : py::iter(source_);
}

void RowReader::fill_batch(Batch& batch) {
  if (!rows_) start_iteration();
  borrowed_texts_.clear();
  id_field_ = decode_stored_text(batch.schema().id_field);
  for (; !batch.is_full(max_batch_bytes_); ++row_index_) {
    id_ = key_ = py::object();
    exhausted_ = !(is_columnar_ ? add_table_row(batch) : add_row(batch));
    if (exhausted_) break;
    if (!row_numbers_.empty())
      batch.sequences_by_row.push_back(first_sequence_ + row_numbers_.at(row_index_));
    if ((row_index_ + 1) % kRowsPerSignalCheck != 0) continue;
    call_without_gil([] {});
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  if (exhausted_ && ids_ && row_index_ != static_cast<std::size_t>(ids_->size())) {
    throw ValueError("got " + std::to_string(ids_->size()) + " ids for " + std::to_string(row_index_) +
                     " rows. Nothing was written.");
  }
}

py::object RowReader::read_next_item() {
  auto item = py::reinterpret_steal<py::object>(PyIter_Next(rows_.ptr()));
  if (!item && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return item;
}

bool RowReader::add_row(Batch& batch) {
  const py::object row = read_next_item();
  if (!row) return false;
  call_with_error_context([&] { first_id_ ? add_value(row, batch) : add_dict(row, batch); },
                          [&] { return format_row_location(batch); }, kNothingWritten);
  return true;
}

bool RowReader::read_next_slice(const Schema& schema) {
  columns_.clear();
  slice_ids_ = py::object();
  slice_row_index_ = slice_row_count_ = 0;
  const py::object slice = read_next_item();
  if (!slice) return false;
  for (const auto [name, values] : py::dict(slice)) {
    Column column{py::reinterpret_borrow<py::object>(name), py::reinterpret_borrow<py::object>(values), {}};
    if (columns_.empty()) slice_row_count_ = py::len(values);
    if (py::len(values) != slice_row_count_)
      throw ValueError("a column changed its length while it was read");
    if (!PyList_Check(values.ptr())) {
      if (PyUnicode_Check(name.ptr()) && find_vector_field(schema, Utf8(name).view()) != nullptr) {
        column.matrix = to_floats(values);
      } else {
        // `tolist` would discard the precision of float32 and float16.
        const py::dtype dtype(values.attr("dtype"));
        column.values =
            dtype.kind() == 'f' && dtype.itemsize() < 8 ? py::list(column.values) : values.attr("tolist")();
      }
    }
    if (name.equal(id_field_)) slice_ids_ = column.values;
    columns_.push_back(std::move(column));
  }
  return true;
}

bool RowReader::add_table_row(Batch& batch) {
  while (slice_row_index_ == slice_row_count_) {
    if (!read_next_slice(batch.schema())) return false;
  }
  const auto add_entries = [&] {
    for (const Column& column : columns_) {
      if (!column.matrix) {
        add_entry(column.name, get_list_item(column.values, slice_row_index_), batch);
        continue;
      }
      key_ = column.name;
      const auto dimension = static_cast<std::size_t>(column.matrix->shape(1));
      add_vector(*find_vector_field(batch.schema(), Utf8(column.name).view()),
                 as_span(*column.matrix).subspan(slice_row_index_ * dimension, dimension), batch);
    }
  };
  call_with_error_context(
      [&] {
        add_document(slice_ids_ ? get_list_item(slice_ids_, slice_row_index_) : py::none(), batch,
                     add_entries);
      },
      [&] { return format_row_location(batch); }, kNothingWritten);
  ++slice_row_index_;
  return true;
}

template <class AddEntries>
void RowReader::add_document(py::handle id, Batch& batch, AddEntries add_entries) {
  key_ = id_field_;
  if (is_missing(id)) throw ValueError("the id is missing; id_field= names the key that holds it");
  py::object normalized = normalize_id(id);
  const OwnedId owned_id(normalized);
  id_is_converted_ = !normalized.is(id);
  id_ = std::move(normalized);
  encoded_.clear();
  encoded_.write_container(Type::kDict, add_entries);
  key_ = py::object();
  batch.add_document(encoded_.bytes());
  batch.end_row(owned_id.get());
}

void RowReader::add_entry(py::handle key, py::handle value, Batch& batch) {
  key_ = py::reinterpret_borrow<py::object>(key);
  if (!PyUnicode_Check(key.ptr())) throw TypeError("a field name must be a str, got " + get_type_name(key));
  const Utf8 name(key);
  const Field* field = batch.schema().find(name.view());
  if (field != nullptr && field->embedder && py::isinstance<VectorWithOrigin>(value)) {
    const auto& with_origin = value.cast<const VectorWithOrigin&>();
    const Floats vector = to_vector(with_origin.vector);
    add_vector(*field, as_span(vector), batch);
    encoded_.write_string(name.view());
    encode_origin(with_origin, encoded_);
    return;
  }
  const bool is_absent = field != nullptr && is_missing(value);
  if (field != nullptr && field->input == FieldInput::kVector && !is_absent) {
    const Floats vector = to_vector(value);
    add_vector(*field, as_span(vector), batch);
    return;
  }
  encoded_.write_string(name.view());
  if (is_absent) {
    encoded_.write_none();
  } else if (field != nullptr && field->input == FieldInput::kText && !PyUnicode_Check(value.ptr())) {
    encode(normalize_text(value), encoded_);
  } else {
    encode(id_is_converted_ && name.view() == batch.schema().id_field ? id_ : value, encoded_);
  }
}

void RowReader::add_dict(py::handle row, Batch& batch) {
  const py::dict document = convert_row_to_dict(row);
  const py::object id = document.contains(id_field_) ? py::object(document[id_field_]) : py::none();
  add_document(id, batch, [&] {
    // Converting a value may run Python code that changes the dict, so hold a reference to the value.
    for (const auto [key, value] : document) add_entry(key, py::reinterpret_borrow<py::object>(value), batch);
  });
}

void RowReader::add_value(py::handle value, Batch& batch) {
  if (ids_ && row_index_ >= static_cast<std::size_t>(ids_->size()))
    throw ValueError("there are more rows than ids, got " + std::to_string(ids_->size()) + " ids");
  if (!ids_ && row_index_ > static_cast<std::uint64_t>(INT64_MAX - first_id_.value_or(0)))
    throw ValueError("the next id would exceed the int64 range");
  const Field& field = batch.schema().fields.at(0);
  if (field.input == FieldInput::kVector) {
    const Floats vector = to_vector(value);
    add_vector(field, as_span(vector), batch);
  } else if (has_token_lists_) {
    for_each_token(value, [&](py::handle token) { batch.add_term(field, borrow_text(token)); });
  } else if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    for (const py::handle text : value) batch.add_text(field, borrow_text(text));
  } else {
    batch.add_text(field, borrow_text(value));
  }
  batch.end_row(ids_ ? ids_->data()[row_index_]
                     : first_id_.value_or(0) + static_cast<std::int64_t>(row_index_));
}

void RowReader::add_vector(const Field& field, std::span<const float> values, Batch& batch) const {
  if (batch.size() == 0 && expected_row_count_ > row_index_ && !values.empty()) {
    batch.reserve_vectors(
        field, std::min(expected_row_count_ - row_index_, max_batch_bytes_ / values.size_bytes() + 1),
        values.size());
  }
  batch.add_vector(field, values);
}

std::string_view RowReader::borrow_text(py::handle text) {
  const Utf8 bytes(text);
  borrowed_texts_.push_back(bytes.owner());
  return bytes.view();
}

std::string RowReader::format_row_location(const Batch& batch) const {
  std::string location = "row " + (row_index_ < row_numbers_.size() ? std::to_string(row_numbers_[row_index_])
                                                                    : std::to_string(row_index_));
  if (id_) location += " (id " + format_repr(id_) + ")";
  if (key_) return location + ", field " + format_repr(key_);
  return id_ ? location + ", field '" + std::string(batch.field()) + "'" : location;
}

}  // namespace corymb::python
