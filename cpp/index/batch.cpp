#include "index/batch.hpp"

namespace corymb {
namespace {

/// The memory that indexing needs for each row, in addition to its contents.
constexpr std::size_t kRowOverheadBytes = 48;

}  // namespace

Batch::Batch(const Snapshot& base) : dimensions(base.dimensions), schema_(base.schema) {
  writers_.reserve(schema_->slots.size());
  for (const FieldSlot& slot : schema_->slots) writers_.push_back(slot.type->create_writer(slot.ordinal));
}

FieldWriter& Batch::begin_field(const Field& field) {
  current_field_name_ = field.name;
  return get_writer(field.slot_index);
}

void Batch::add_document(std::string_view encoded) {
  const Value document(documents.emplace_back(arena_.copy_string(encoded)));
  byte_count_ += encoded.size();
  for (const Field& field : schema_->fields) {
    if (field.input == FieldInput::kVector) continue;
    const Value value = document.find(field.name).value_or(Value());
    if (value.type() != Type::kNone) byte_count_ += begin_field(field).add_value(field, value);
  }
}

void Batch::add_text(const Field& field, std::string_view text) {
  byte_count_ += begin_field(field).add_text(field, text);
}

void Batch::add_term(const Field& field, std::string_view term) {
  byte_count_ += begin_field(field).add_term(field, term);
}

void Batch::add_vector(const Field& field, std::span<const float> values) {
  std::uint64_t& dimension = dimensions[schema_->slots[field.slot_index].dimension_index.value()];
  byte_count_ += begin_field(field).add_vector(values, dimension);
  dimension = values.size();
}

void Batch::reserve_vectors(const Field& field, std::size_t vector_count, std::size_t dimension) {
  get_writer(field.slot_index).reserve_vectors(vector_count, dimension);
}

void Batch::end_row(const Id& id) {
  const auto* string_id = std::get_if<std::string_view>(&id);
  ids.push_back(string_id == nullptr ? id : Id(arena_.copy_string(*string_id)));
  for (const auto& writer : writers_) writer->end_row();
  byte_count_ += kRowOverheadBytes;
}

}  // namespace corymb
