#include "document/field_type.hpp"

#include <algorithm>
#include <stdexcept>

namespace corymb {
namespace {

[[noreturn]] void throw_not_overridden(const char* method) {
  throw std::logic_error(std::string("the field type does not override FieldReader::") + method);
}

}  // namespace

const DocSet& FieldReader::get_vector_docs() const { throw_not_overridden("get_vector_docs"); }

std::size_t FieldReader::count_floats(DocId /*doc*/) const { throw_not_overridden("count_floats"); }

void FieldReader::read_floats(DocId /*doc*/, std::span<float> /*out*/) const {
  throw_not_overridden("read_floats");
}

void FieldReader::update_deleted_counts(const LazyStrings& /*documents*/, const DocSet& /*changed*/,
                                        const DocSet& /*live*/,
                                        std::vector<std::uint64_t>& /*counts*/) const {
  throw_not_overridden("update_deleted_counts");
}

std::size_t FieldWriter::add_value(const Field& /*field*/, const Value& value) {
  throw TypeError("the field does not accept a value of type " + std::string(get_name(value.type())));
}

std::size_t FieldWriter::add_text(const Field& /*field*/, std::string_view /*text*/) {
  throw TypeError("the field does not accept text");
}

std::size_t FieldWriter::add_term(const Field& /*field*/, std::string_view /*term*/) {
  throw TypeError("the field does not accept text");
}

std::size_t FieldWriter::add_vector(std::span<const float> /*values*/, std::size_t /*dimension*/) {
  throw TypeError("the field does not accept a vector");
}

Value get_option(const Value& options, std::string_view name) { return options.find(name).value_or(Value()); }

void check_known_options(const Value& options, std::initializer_list<std::string_view> known_names) {
  options.for_each_entry([&](const Value& key, const Value& /*value*/) {
    if (std::ranges::find(known_names, key.string()) == known_names.end())
      throw ValueError("unknown option '" + std::string(key.string()) + "'");
  });
}

}  // namespace corymb
