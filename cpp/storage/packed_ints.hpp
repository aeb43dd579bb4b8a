#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "storage/sections.hpp"

namespace corymb {

/// An array of unsigned integers, stored in the smallest width of 1, 2, 4 or 8 bytes that fits the maximum.
/// The array is zero-padded to a multiple of 64 values, so that SIMD kernels can process full blocks.
class PackedInts {
 public:
  PackedInts() = default;
  /// Reads only the header, which is the first cache line of `section`. `name` is used in error messages.
  PackedInts(Bytes section, std::string_view name);
  PackedInts(const SectionReader& in, std::string_view name)
      : PackedInts(in.read_array<std::byte>(name), name) {}
  PackedInts(const SectionReader& in, std::string_view name, std::size_t count);

  std::size_t size() const { return size_; }
  std::size_t width() const { return width_; }
  const std::uint8_t* data() const { return data_; }
  std::uint64_t operator[](std::size_t index) const {
    return load_unaligned<std::uint64_t>(data_ + index * width_) & mask_;
  }

  /// Returns 0 if the array is empty.
  std::uint64_t find_max() const;
  bool are_all_below(std::uint64_t limit) const { return size_ == 0 || find_max() < limit; }
  /// Returns whether the values are valid offsets into `item_count` items: non-decreasing, from 0 to
  /// `item_count`.
  bool are_valid_offsets(std::uint64_t item_count) const;

 private:
  const std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t width_ = 1;
  std::uint64_t mask_ = 0;
};

/// Returns the width in bytes of a PackedInts whose values are at most `max_value`.
std::size_t get_packed_width(std::uint64_t max_value);

/// Writes each of `values` to `width` bytes of `out`. Requires a `width` of at most 4.
void pack_values(std::span<const std::uint32_t> values, std::size_t width, std::uint8_t* out);

/// Writes a PackedInts from consecutive `chunks` that `pack_values` has filled.
void write_packed_chunks(const SectionWriter& out, std::string_view name, std::size_t width,
                         std::vector<Bytes> chunks);

/// Builds a PackedInts, whose values may be set in any order. Threads may concurrently set different indexes.
class PackedWriter {
 public:
  PackedWriter(std::size_t count, std::uint64_t max_value);

  void set(std::size_t index, std::uint64_t value) {
    std::uint8_t* destination = bytes_.data() + kCacheLineSize + index * width_;
    switch (width_) {
      case 1:
        std::memcpy(destination, &value, 1);
        break;
      case 2:
        std::memcpy(destination, &value, 2);
        break;
      case 4:
        std::memcpy(destination, &value, 4);
        break;
      default:
        std::memcpy(destination, &value, 8);
    }
  }

  /// Sets consecutive values from `first_index`. Requires a maximum value below 2^32.
  void set_range(std::size_t first_index, std::span<const std::uint32_t> values) {
    pack_values(values, width_, bytes_.data() + kCacheLineSize + first_index * width_);
  }

  void write(const SectionWriter& out, std::string_view name) { out.write_array(name, std::move(bytes_)); }

 private:
  std::size_t width_;
  Array<std::uint8_t> bytes_;
};

template <class Values>
void write_packed(const SectionWriter& out, std::string_view name, const Values& values) {
  PackedWriter packed(values.size(), values.empty() ? 0 : std::ranges::max(values));
  for (std::size_t index = 0; index < values.size(); ++index) packed.set(index, values[index]);
  packed.write(out, name);
}

}  // namespace corymb
