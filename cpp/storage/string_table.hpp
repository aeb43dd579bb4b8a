#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "storage/packed_ints.hpp"

namespace corymb {

/// A stored list of byte strings.
class StringList {
 public:
  static void write(std::span<const std::string_view> strings, const SectionWriter& out);

  StringList() = default;
  explicit StringList(const SectionReader& in);

  std::size_t size() const { return offsets_.size() - 1; }
  std::string_view operator[](std::size_t index) const {
    const std::uint64_t begin = offsets_[index];
    return {bytes_.data() + begin, offsets_[index + 1] - begin};
  }

 private:
  std::span<const char> bytes_;
  PackedInts offsets_;
};

/// A stored list of distinct byte strings, with a hash table from each string to its index.
class StringTable : public StringList {
 public:
  static void write(std::span<const std::string_view> strings, const SectionWriter& out);

  StringTable() = default;
  explicit StringTable(const SectionReader& in);

  std::optional<std::uint32_t> find(std::string_view text) const;
  /// Prefetches the slot that `find(text)` reads first.
  void prefetch_slot(std::string_view text) const;

 private:
  std::span<const std::uint32_t> slots_;
};

}  // namespace corymb
