#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace corymb {

/// Assigns an integer code to each row of term counts during inversion.
///
/// The codes are the states of an automaton. Code 0 is the all-zero row, and the transition for a column
/// increments that column's count. Updating a posting's code therefore costs one table lookup per token.
class CountCodes {
 public:
  explicit CountCodes(std::size_t column_count)
      : column_count_(column_count),
        stride_bits_(std::bit_width(column_count - 1)),
        rows_(column_count, 0),
        transitions_(std::size_t{1} << stride_bits_, 0),
        is_final_(1, 0) {}

  /// Returns the code for row `code` with the count of `column` incremented, and creates it if necessary.
  std::uint32_t add_occurrence(std::uint32_t code, std::uint32_t column) {
    const std::uint32_t next_code = transitions_[(std::size_t{code} << stride_bits_) + column];
    return next_code != 0 ? next_code : add_transition(code, column);
  }

  /// Records that a posting uses `code`.
  void mark_final(std::uint32_t code) { is_final_[code] = 1; }

  /// Appends all rows to `rows`. Intermediate rows that no posting uses are written as zeros.
  void append_rows(std::vector<std::uint32_t>& rows) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) rows.push_back(rows_[i] * is_final_[i / column_count_]);
  }

 private:
  [[gnu::noinline]] std::uint32_t add_transition(std::uint32_t code, std::uint32_t column) {
    const std::size_t row = rows_.size();
    rows_.resize(row + column_count_);
    std::copy_n(&rows_[code * column_count_], column_count_, &rows_[row]);
    ++rows_[row + column];
    is_final_.push_back(0);
    transitions_.resize(is_final_.size() << stride_bits_, 0);
    return transitions_[(std::size_t{code} << stride_bits_) + column] =
               static_cast<std::uint32_t>(is_final_.size() - 1);
  }

  std::size_t column_count_;
  /// A row of `transitions_` has 2^stride_bits_ elements, because a shift is faster than a multiplication.
  std::size_t stride_bits_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> transitions_;
  std::vector<std::uint32_t> is_final_;
};

}  // namespace corymb
