#include "vector/vector_field_type.hpp"

#include <algorithm>

namespace corymb {
namespace {

/// Converts `rows.docs` from row indexes in a batch of `row_count` rows to the DocIds of a segment whose
/// document `i` is row `order[i]`. Rows that are not in `order` are dropped.
VectorRows reorder_vector_rows(VectorRows rows, std::span<const std::uint32_t> order, std::size_t row_count) {
  if (order.size() == row_count && std::ranges::is_sorted(order)) return rows;
  VectorRows reordered{rows.dimension, {}, {}};
  reordered.values.reserve(rows.values.size());
  for (DocId doc = 0; doc < order.size(); ++doc) {
    const auto row = std::ranges::lower_bound(rows.docs, order[doc]);
    if (row == rows.docs.end() || *row != order[doc]) continue;
    const float* values = &rows.values[(row - rows.docs.begin()) * rows.dimension];
    reordered.docs.push_back(doc);
    reordered.values.insert(reordered.values.end(), values, values + rows.dimension);
  }
  return reordered;
}

/// Reads the vectors of the live documents of `sources`, in the order of the merged segment.
VectorRows gather_vector_rows(std::span<const MergeSource> sources, const DocMap& doc_map, Metric metric) {
  const auto get_reader = [&](DocId doc) {
    return static_cast<const VectorFieldReader*>(sources[doc_map.origins[doc].source].reader);
  };
  VectorRows rows;
  for (DocId doc = 0; doc < doc_map.origins.size(); ++doc) {
    const VectorFieldReader* reader = get_reader(doc);
    if (reader == nullptr || !reader->get_vector_docs().contains(doc_map.origins[doc].doc)) continue;
    rows.dimension = reader->dimension();
    rows.docs.push_back(doc);
  }
  rows.values.resize(rows.docs.size() * rows.dimension);
  for (std::size_t row = 0; row < rows.docs.size(); ++row) {
    const VectorFieldReader* reader = get_reader(rows.docs[row]);
    const std::span values = std::span(rows.values).subspan(row * rows.dimension, rows.dimension);
    reader->read_floats(doc_map.origins[rows.docs[row]].doc, values);
    if (reader->needs_validation()) check_integrity(!find_vector_error(values, metric), "vector");
  }
  return rows;
}

/// Writes `rows` as a vector column and returns true. Returns false, and writes nothing, if `rows` is empty.
bool write_vector_rows(VectorRows rows, std::size_t doc_count, const VectorOptions& options,
                       const FieldOutput& out) {
  if (rows.docs.empty()) return false;
  const auto* largest_reader =
      static_cast<const VectorFieldReader*>(out.existing_segment_count == 0 ? nullptr : out.open_existing(0));
  VectorColumn::write(std::move(rows), doc_count, options,
                      largest_reader == nullptr ? nullptr : &largest_reader->column(), out.sections,
                      out.context);
  return true;
}

class VectorFieldWriter final : public FieldWriter {
 public:
  explicit VectorFieldWriter(const VectorOptions& options) : options_(options) {}

  std::size_t add_vector(std::span<const float> values, std::size_t dimension) override {
    validate_vector(values, dimension, options_.metric);
    rows_.dimension = values.size();
    rows_.docs.push_back(row_count_);
    rows_.values.insert(rows_.values.end(), values.begin(), values.end());
    return values.size_bytes();
  }

  void reserve_vectors(std::size_t vector_count, std::size_t dimension) override {
    rows_.values.reserve(vector_count * dimension);
  }

  void end_row() override { ++row_count_; }

  bool write(std::span<const std::uint32_t> order, const Normalizer& /*normalizer*/,
             const FieldOutput& out) override {
    // A separate statement frees the unordered vectors before the ANN index is built.
    VectorRows rows = reorder_vector_rows(std::move(rows_), order, row_count_);
    return write_vector_rows(std::move(rows), order.size(), options_, out);
  }

 private:
  VectorOptions options_;
  /// `rows_.docs` holds row indexes until `write` converts them.
  VectorRows rows_;
  std::uint32_t row_count_ = 0;
};

}  // namespace

void validate_vector(std::span<const float> values, std::size_t dimension, Metric metric) {
  const auto throw_size_error = [&](const std::string& expected) {
    throw ValueError("expected " + expected + " values, got " + std::to_string(values.size()));
  };
  if (dimension != 0 && values.size() != dimension) throw_size_error(std::to_string(dimension));
  if (values.empty() || values.size() > kMaxDimension)
    throw_size_error("1 to " + std::to_string(kMaxDimension));
  if (const std::optional<std::string> error = find_vector_error(values, metric)) throw ValueError(*error);
}

VectorFieldType::VectorFieldType()
    : FieldType({.name = "Vector", .section_prefix = "vector", .input = FieldInput::kVector}) {}

void VectorFieldType::add_field(const Value& options, bool /*stores_documents*/, Field& field) {
  check_known_options(options,
                      {"kind", "metric", "method", "storage", "m", "ef_construction", "source", "embedder"});
  const auto get_string = [&](std::string_view name) { return get_option(options, name).string(); };
  field.slot = static_cast<std::uint32_t>(slot_options_.size());
  slot_options_.push_back(
      VectorOptions::parse(get_string("metric"), get_string("method"), get_string("storage")));
  const auto get_integer = [&](std::string_view name) {
    const Value value = get_option(options, name);
    return value.type() == Type::kNone ? std::nullopt : value.integer();
  };
  slot_options_.back().set_graph_parameters(get_integer("m"), get_integer("ef_construction"));
  if (get_option(options, "embedder").type() == Type::kString) field.embedder = get_string("embedder");
}

std::unique_ptr<FieldWriter> VectorFieldType::create_writer(std::size_t slot) const {
  return std::make_unique<VectorFieldWriter>(slot_options_[slot]);
}

std::unique_ptr<FieldReader> VectorFieldType::open(std::size_t slot, const SectionReader& in,
                                                   std::size_t doc_count, std::size_t dimension) const {
  return std::make_unique<VectorFieldReader>(in, doc_count, dimension, slot_options_[slot]);
}

bool VectorFieldType::merge(std::size_t slot, std::span<const MergeSource> sources, const DocMap& doc_map,
                            const FieldOutput& out) const {
  const VectorOptions& options = slot_options_[slot];
  return write_vector_rows(gather_vector_rows(sources, doc_map, options.metric), doc_map.origins.size(),
                           options, out);
}

}  // namespace corymb
