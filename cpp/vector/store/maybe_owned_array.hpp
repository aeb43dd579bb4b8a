#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "memory/array.hpp"
#include "simd/vector_kernels.hpp"
#include "storage/sections.hpp"

namespace corymb::vec {

/// An immutable array that either owns its values or is a view of a file section. The same classes
/// can therefore build an index and search a stored one. Copies share the same values.
template <class T>
class MaybeOwnedArray {
 public:
  MaybeOwnedArray() = default;
  explicit MaybeOwnedArray(std::span<const T> section) : values_(section) {}
  explicit MaybeOwnedArray(Array<T> owned)
      : owned_(std::make_shared<Array<T>>(std::move(owned))), values_(*owned_) {}

  const T* data() const { return values_.data(); }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const T& operator[](std::size_t index) const { return values_[index]; }
  std::span<const T> span() const { return values_; }

  std::uint64_t hash() const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(data()), values_.size_bytes()});
  }

  /// Writes the values as the section `name`. Owned values are moved into `out`, which invalidates this array
  /// and all its copies. The values of a view are copied.
  void write(const SectionWriter& out, std::string_view name) const {
    out.write_array(name, owned_ ? std::move(*owned_) : Array<T>(values_.begin(), values_.end()));
  }

 private:
  std::shared_ptr<Array<T>> owned_;
  std::span<const T> values_;
};

/// Prefetches the `size` bytes at `address` into the L2 cache.
inline void prefetch_bytes(const void* address, std::size_t size) {
  for (std::size_t offset = 0; offset < size; offset += kCacheLineSize) {
    __builtin_prefetch(static_cast<const char*>(address) + offset, 0, simd::kPrefetchToL2);
    // Without this barrier, GCC removes a loop that contains only prefetches as dead code.
    asm volatile("");
  }
}

}  // namespace corymb::vec
