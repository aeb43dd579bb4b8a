#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lexical/terms/field_analyzer.hpp"
#include "runtime/execution_context.hpp"
#include "storage/sections.hpp"

namespace corymb {

/// The position gap between consecutive values or fields, which prevents a phrase from matching across them.
inline constexpr std::uint32_t kPositionIncrementGap = 128;

/// The maximum number of strings per document. Together with the document size limit, it keeps positions
/// within 32 bits.
inline constexpr std::size_t kMaxTextValues = std::size_t{1} << 22;

/// The strings of one text group in a batch of rows. The strings are borrowed.
struct TextRows {
  struct Item {
    std::string_view text;
    std::uint32_t field;
    /// Whether `text` is one term, which is indexed without analysis. It is the same for all items of a
    /// batch.
    bool is_term;
  };

  /// Each row's strings, ordered by field.
  Array<Item> items;
  /// The items of row i are `items[row_starts[i]..row_starts[i + 1])`.
  Array<std::size_t> row_starts = {0};

  std::span<const Item> row(std::size_t row_index) const {
    return std::span(items).subspan(row_starts[row_index], row_starts[row_index + 1] - row_starts[row_index]);
  }
};

/// Tokenizes and inverts `rows`, and writes an InvertedIndex in which document i is row `order[i]`.
void invert_text(const TextRows& rows, std::span<const std::uint32_t> order, const FieldAnalyzer& analyzer,
                 const SectionWriter& writer, ExecutionContext& context);

}  // namespace corymb
