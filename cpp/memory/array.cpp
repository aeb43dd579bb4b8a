#include "memory/array.hpp"

#ifndef _WIN32
#include <sys/mman.h>
#endif

namespace corymb {

// Always use the heap on Windows, where it maps large blocks itself and huge pages require a privilege, and
// under AddressSanitizer, which checks only heap allocations.
#if defined(_WIN32) || defined(__SANITIZE_ADDRESS__)

void* allocate_aligned(std::size_t bytes) {
  return ::operator new(bytes + kCacheLineSize, std::align_val_t{kCacheLineSize});
}

void free_aligned(void* memory, std::size_t /*bytes*/) noexcept {
  ::operator delete(memory, std::align_val_t{kCacheLineSize});
}

#else

namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// The aligned `operator new` bypasses the thread cache of glibc's malloc, so this aligns an ordinary block.
/// The byte before the result holds its offset in that block, from 1 to kCacheLineSize.
void* allocate_on_heap(std::size_t bytes) {
  auto* block = static_cast<std::uint8_t*>(::operator new(bytes + 2 * kCacheLineSize));
  const std::size_t offset = kCacheLineSize - reinterpret_cast<std::uintptr_t>(block) % kCacheLineSize;
  block[offset - 1] = static_cast<std::uint8_t>(offset);
  return block + offset;
}

void free_on_heap(void* memory) {
  auto* start = static_cast<std::uint8_t*>(memory);
  ::operator delete(start - start[-1]);
}

/// Large arrays are allocated with mmap, so that freeing one returns its memory to the OS immediately.
bool uses_mmap(std::size_t bytes) { return bytes >= kHugePageBytes / 2; }

std::size_t get_mapped_size(std::size_t bytes) {
  return (bytes + kCacheLineSize + kHugePageBytes - 1) & ~(kHugePageBytes - 1);
}

}  // namespace

void* allocate_aligned(std::size_t bytes) {
  if (!uses_mmap(bytes)) return allocate_on_heap(bytes);
  const std::size_t size = get_mapped_size(bytes);
  void* region =
      mmap(nullptr, size + kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) throw std::bad_alloc();
  const std::size_t alignment_offset = -reinterpret_cast<std::uintptr_t>(region) & (kHugePageBytes - 1);
  char* start = static_cast<char*>(region) + alignment_offset;
  if (alignment_offset > 0) munmap(region, alignment_offset);
  munmap(start + size, kHugePageBytes - alignment_offset);
#ifdef MADV_HUGEPAGE
  madvise(start, size, MADV_HUGEPAGE);
#endif
  return start;
}

void free_aligned(void* memory, std::size_t bytes) noexcept {
  if (uses_mmap(bytes)) {
    munmap(memory, get_mapped_size(bytes));
  } else {
    free_on_heap(memory);
  }
}

#endif

}  // namespace corymb
