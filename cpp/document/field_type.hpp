#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/normalizer.hpp"
#include "document/doc_map.hpp"
#include "document/value.hpp"
#include "runtime/execution_context.hpp"
#include "storage/lazy_strings.hpp"

// The interface between the index and a field type. A type implements FieldType, FieldWriter and FieldReader
// in its own directory, and is registered in index/field_types.hpp.
//
// A slot is the unit that a type indexes: it has one writer per batch, and one reader and one section prefix
// per segment. Most types give each field its own slot, but Text fields with equal options share one.

namespace corymb {

inline constexpr std::size_t kMaxFields = 256;

/// The position of a field type in the registry. index/field_types.hpp defines the enumerators.
enum class FieldKind : std::uint8_t;

/// The form in which a row supplies the value of a field.
enum class FieldInput : std::uint8_t {
  /// A string or a list of strings, which is kept in the stored document.
  kText,
  /// Any encoded Value, which is kept in the stored document.
  kValue,
  /// Float vectors, whose dimension is set by the first vector written. They are omitted from the stored
  /// document, and are read back through the FieldReader.
  kVector,
};

/// One declared field of a schema.
struct Field {
  std::string name;
  FieldKind kind;
  FieldInput input;
  /// The ordinal of the field's slot among the slots of its type.
  std::uint32_t slot = 0;
  /// The ordinal of the field among the fields that share its slot.
  std::uint32_t ordinal_in_slot = 0;
  /// The index of the field's slot in `Schema::slots`, which lists the slots of all types.
  std::uint32_t slot_index = 0;
  /// The recorded name of the field's embedder, if it has one.
  std::optional<std::string> embedder = {};
};

/// The data of one slot in one segment. It is immutable, and safe to share between threads. Queries downcast
/// it to the concrete class with `Segment::get_reader`, so a search makes no virtual call.
class FieldReader {
 public:
  virtual ~FieldReader() = default;

  /// Validates the structures that `FieldType::open` defers until first use. Throws CorruptIndexError.
  virtual void verify() const {}

  /// For FieldInput::kVector: returns the documents that have a value, including deleted ones.
  virtual const DocSet& get_vector_docs() const;
  /// For FieldInput::kVector: returns the total number of floats in the vectors of `doc`.
  virtual std::size_t count_floats(DocId doc) const;
  /// For FieldInput::kVector: copies the vectors of `doc` to `out`, whose size is `count_floats(doc)`.
  virtual void read_floats(DocId doc, std::span<float> out) const;

  /// Updates `counts`, the slot's statistics over the deleted documents, which is initially empty. Each
  /// document in `changed` is now deleted, unless it is in `live`, in which case it is no longer deleted.
  /// It is called only if `FieldType::has_deleted_counts` is true.
  virtual void update_deleted_counts(const LazyStrings& documents, const DocSet& changed, const DocSet& live,
                                     std::vector<std::uint64_t>& counts) const;
};

/// The destination of one slot in a segment that is being written or merged.
struct FieldOutput {
  SectionWriter sections;
  ExecutionContext& context;
  /// The number of segments that the index already has.
  std::size_t existing_segment_count;
  /// Opens the same slot in an existing segment, where `segment` 0 is the largest, so that its analysis or
  /// training can be reused. Returns null if that segment has no data for the slot.
  std::function<const FieldReader*(std::size_t segment)> open_existing;
};

/// Buffers the values of one slot for a batch of rows. It is used by one thread.
///
/// Each `add_` method appends to the current row, and returns the approximate number of bytes that it
/// buffered. It throws TypeError or ValueError for invalid input, as does a method that is not overridden.
class FieldWriter {
 public:
  virtual ~FieldWriter() = default;

  /// For FieldInput::kText and kValue. `value` is not None, and outlives the writer.
  virtual std::size_t add_value(const Field& field, const Value& value);
  /// For FieldInput::kText: adds one string without encoding it first. `text` is borrowed until `write`.
  virtual std::size_t add_text(const Field& field, std::string_view text);
  /// Like `add_text`, for one term that is indexed without analysis.
  virtual std::size_t add_term(const Field& field, std::string_view term);
  /// For FieldInput::kVector. `dimension` is the required size of `values`, or 0 if no dimension is set yet.
  virtual std::size_t add_vector(std::span<const float> values, std::size_t dimension);
  /// For FieldInput::kVector: preallocates memory for `vector_count` vectors in total.
  virtual void reserve_vectors(std::size_t /*vector_count*/, std::size_t /*dimension*/) {}

  /// Ends the current row. It is called for every row, including rows that have no value in this slot.
  virtual void end_row() = 0;

  /// Writes the slot of a segment whose document `i` is row `order[i]`, and may consume the buffers. Returns
  /// false if it wrote no sections, which only a type with FieldInput::kVector may do.
  virtual bool write(std::span<const std::uint32_t> order, const Normalizer& normalizer,
                     const FieldOutput& out) = 0;
};

/// One slot of one source segment of a merge.
struct MergeSource {
  /// Null if the segment has no data for the slot.
  const FieldReader* reader;
  /// Null if no document is deleted.
  const DocSet* live;
  /// The result of `FieldReader::update_deleted_counts`. Empty if no document is deleted.
  std::span<const std::uint64_t> deleted_counts;
};

struct FieldTraits {
  /// The value of the `kind` option in a schema description. Error messages use it too.
  std::string_view name;
  /// The names of a slot's sections start with this prefix, followed by the slot's ordinal and a dot.
  std::string_view section_prefix;
  FieldInput input;
  std::size_t max_field_count = kMaxFields;
};

/// A field type. Each Schema owns one instance, which holds the options of that schema's slots of the type.
class FieldType {
 public:
  explicit FieldType(const FieldTraits& traits) : traits_(traits) {}
  virtual ~FieldType() = default;

  const FieldTraits& traits() const { return traits_; }
  virtual std::size_t slot_count() const = 0;

  /// Writes the options dict that the manifest stores for a field of a new index, given its `declared`
  /// options. It is called for each field of this type in schema order. The default copies `declared`.
  virtual void describe(const Value& declared, ValueWriter& out) { out.copy(declared); }

  /// Parses the stored `options` of `field` and sets `field.slot`. Throws ValueError for an option that is
  /// unknown or out of range.
  virtual void add_field(const Value& options, bool stores_documents, Field& field) = 0;

  virtual std::unique_ptr<FieldWriter> create_writer(std::size_t slot) const = 0;

  /// Opens `slot` in a segment. `dimension` is 0 unless the input is FieldInput::kVector. Throws
  /// CorruptIndexError unless every later read stays within bounds, whatever the sections contain.
  virtual std::unique_ptr<FieldReader> open(std::size_t slot, const SectionReader& in, std::size_t doc_count,
                                            std::size_t dimension) const = 0;

  /// Writes `slot` for the live documents of `sources`, renumbered by `doc_map`. Returns whether it wrote any
  /// section.
  virtual bool merge(std::size_t slot, std::span<const MergeSource> sources, const DocMap& doc_map,
                     const FieldOutput& out) const = 0;

  /// Returns whether the readers of `slot` implement `FieldReader::update_deleted_counts`.
  virtual bool has_deleted_counts(std::size_t /*slot*/) const { return false; }

 private:
  FieldTraits traits_;
};

using FieldTypes = std::vector<std::unique_ptr<FieldType>>;

/// Returns the option `name` of the dict `options`, or None if it is absent.
Value get_option(const Value& options, std::string_view name);

/// Throws ValueError if the dict `options` has a key that is not in `known_names`. Such a key comes from a
/// later release, and ignoring it would misinterpret the index.
void check_known_options(const Value& options, std::initializer_list<std::string_view> known_names);

}  // namespace corymb
